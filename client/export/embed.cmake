# Writes server/frozen to OUTPUT, as initialisers of {path, text}.
file(GLOB paths RELATIVE ${ROOT} ${ROOT}/server/frozen/*.[ch])
file(WRITE ${OUTPUT} "")
foreach(path IN LISTS paths)
  file(READ ${ROOT}/${path} text)
  file(APPEND ${OUTPUT} "{\"${path}\", R\"frozen(${text})frozen\"},\n")
endforeach()
