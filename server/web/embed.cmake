# Writes FILES into the source OUTPUT, which defines what assets.h declares.
set(type.html text/html)
set(type.css text/css)
set(type.js text/javascript)
set(type.svg image/svg+xml)

foreach(file ${FILES})
  cmake_path(GET file FILENAME name)
  cmake_path(GET file EXTENSION LAST_ONLY extension)
  file(READ ${file} text)
  string(APPEND assets
    "{\"${name}\", \"${type${extension}}; charset=utf-8\", R\"asset(${text})asset\"sv},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"server/web/assets.h\"
using std::operator\"\"sv;
static constexpr qbound::Asset kAssets[] = {${assets}};
std::span<const qbound::Asset> qbound::Assets() { return kAssets; }
")
