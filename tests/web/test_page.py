"""The page, in headless Chromium."""

import http.server
import threading

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

import line
import qbound
from qbound.v1 import version_pb2


def wait(browser, condition):
    return WebDriverWait(browser, 120, poll_frequency=0.1).until(lambda _: condition())


def find(browser, selector):
    return browser.find_element("css selector", selector)


def text(browser):
    return find(browser, "body").text


def visit(browser, server, store="line"):
    browser.get(f"http://127.0.0.1:{server.port}/#{store}")
    wait(browser, lambda: find(browser, "#pictures[aria-busy=false]"))


def curves(browser, section):
    """The lines of a section's first chart, by their labels."""
    script = """return Chart.getChart(arguments[0]).data.datasets.map(
        (line) => [line.label, line.data.map(({x, y}) => [x, y])])"""
    lines = browser.execute_script(script, find(browser, f"#{section} canvas"))
    return {label: np.array(points) for label, points in lines}


def canvas(browser, title):
    return find(browser, f'#maps canvas[aria-label^="{title}"]')


def point_at(browser, title, x, y):
    """Moves the pointer to a map's coordinates."""
    script = """const [canvas, x, y] = arguments;
        canvas.scrollIntoView({block: "center"});
        const {scales, width, height} = Chart.getChart(canvas);
        const [left, top] = [scales.x.getPixelForValue(x), scales.y.getPixelForValue(y)];
        return [left - width / 2, top - height / 2]"""
    target = canvas(browser, title)
    offset = browser.execute_script(script, target, x, y)
    return ActionChains(browser, duration=0).move_to_element_with_offset(target, *offset)


def colour_at(browser, title, x, y):
    script = """const [canvas, x, y] = arguments;
        const {scales, ctx} = Chart.getChart(canvas);
        const [left, top] = [scales.x.getPixelForValue(x), scales.y.getPixelForValue(y)];
        return [...ctx.getImageData(left, top, 1, 1).data]"""
    return browser.execute_script(script, canvas(browser, title), x, y)[:3]


def pixels(browser, title):
    return browser.execute_script("return arguments[0].toDataURL()", canvas(browser, title))


def test_it_draws_what_a_store_has_learned(browser, server, client):
    store = line.learned(client)
    visit(browser, server)
    for words in ("✓ certified", "Lower bound", "Upper bound", "Width", "Estimate", "a (m/s)"):
        assert words in text(browser)

    for overlay in ("data", "blocks", "mesh"):
        before = pixels(browser, "Width")
        find(browser, f"#{overlay}").click()
        assert pixels(browser, "Width") != before
    for overlay in ("data", "blocks", "mesh"):
        find(browser, f"#{overlay}").click()
    # It pushes towards 0: up is orange and down is blue. On the right, a low action is worth more.
    (red, _, blue), (other_red, _, other_blue) = (
        colour_at(browser, "Policy", x, 0.5) for x in (-0.7, 0.7)
    )
    assert red > blue and other_red < other_blue
    assert sum(colour_at(browser, "Estimate", 0.5, -0.9)) > sum(
        colour_at(browser, "Estimate", 0.5, 0.9)
    )

    point_at(browser, "Estimate", 0.5, 0.5).click().perform()
    marked = find(browser, "input[name=x]")
    wait(browser, lambda: float(marked.get_property("value")) == pytest.approx(0.5, abs=0.02))
    shown = float(find(browser, "#maps").text.split(" near ")[0].split()[-1].replace("\u2212", "-"))
    assert shown == pytest.approx(store.evaluate([[0.5]], [[0.5]]).estimate[0], abs=0.3)
    values = store.evaluate(np.full((65, 1), 0.5), np.linspace(-1, 1, 65)[:, None])
    for side in ("lower", "upper"):
        expected = pytest.approx(getattr(values, side), abs=0.06)
        wait(browser, lambda s=side, e=expected: curves(browser, "bands")[s][:, 1] == e)

    traces = curves(browser, "traces")
    assert np.isin(traces["measured"][1:, 1], line.episodes(10)[3]).all()
    assert traces["one step ahead"] == pytest.approx(traces["measured"], abs=0.05)


def test_it_follows_a_store_from_its_creation_to_its_refutation(browser, server, client):
    browser.get(f"http://127.0.0.1:{server.port}/")
    wait(browser, lambda: "No stores yet" in text(browser))
    store = client.create_store("line", line.spec())
    wait(browser, lambda: "Nothing is learned yet" in text(browser))
    for seed in (1, 2):
        line.feed(store, line.episodes(3, seed=seed))
    wait(browser, lambda: list(curves(browser, "progress")["width"][:, 0]) == [60, 120])

    store.submit([[0.5], [0.51]], [[0], [0]], [-2, 0], [[0.5], [0.51]], terminated=[True, True])
    wait(browser, lambda: "value_slopes.slopes[0]" in text(browser))
    assert store.status().refutation.reason in text(browser)
    assert "qbound suggest-slopes line" in text(browser)
    assert "Lower bound" not in text(browser)
    assert "Width of the bounds" not in text(browser)

    server.stop()
    wait(browser, lambda: "does not answer" in text(browser))


def test_a_parameter_has_a_slider_and_can_be_an_axis(browser, server, client):
    target = [qbound.axis("target", -0.8, 0.8)]
    line.learned(client, slopes=None, reward="-abs(next_x - target)", parameters=target)
    visit(browser, server)
    for key, action in ((Keys.HOME, -1), (Keys.END, 1)):
        find(browser, "input[name=target]").send_keys(key)
        expected = pytest.approx(action, abs=0.1)
        wait(browser, lambda e=expected: curves(browser, "bands")["chosen"][0, 0] == e)
    Select(find(browser, "#up")).select_by_visible_text("target")
    wait(browser, lambda: "V*" in text(browser))
    assert colour_at(browser, "Policy", 0, 0.6)[0] > 100 > colour_at(browser, "Policy", 0, -0.6)[0]


def test_a_pin_is_shown_without_bounds_that_no_longer_hold(browser, server, client):
    store = line.learned(client)
    pin = version_pb2.PinVersionRequest(store="line", name="good")
    client.call(pin, version_pb2.PinVersionResponse)
    promotion = version_pb2.PromoteVersionRequest(store="line", version="good")
    client.call(promotion, version_pb2.PromoteVersionResponse)
    store.update(line.spec(slopes=(6, 0.6)))
    store.settle()
    visit(browser, server)
    assert store.status().live_version in find(browser, "#pin").text
    assert "Lower bound" not in text(browser)
    assert set(curves(browser, "bands")) == {"estimate", "chosen"}
    find(browser, "#pin a").click()
    wait(browser, lambda: "Lower bound" in text(browser))


def test_discrete_axes_show_their_values(browser, server, client):
    floors, moves = qbound.axis("floor", values=[10, 20, 40]), qbound.axis("move", values=[-3, 3])
    store = client.create_store("lift", qbound.spec([floors], [moves], 0.5))
    after = np.array([10, 20, 10, 40, 20, 40])
    store.submit(np.repeat([10, 20, 40], 2), [-3, 3] * 3, after, after)
    store.settle()
    visit(browser, server, "lift")
    point_at(browser, "Estimate", 2.2, 0.9).click().perform()
    wait(browser, lambda: "At floor = 40 the policy takes move = 3" in text(browser))
    # 40 a step for ever, at a discount of a half.
    assert "80 near floor = 40, move = 3" in text(browser)


def test_markup_in_a_name_stays_text(browser, server, client):
    name = "<img src=x onerror=alert(1)></option><b>'\"&amp;"
    line.learned(client, x=name)
    visit(browser, server)
    assert name in find(browser, "#bands").text
    assert browser.find_elements("css selector", "main img, main b") == []


def test_a_user_signs_in_with_a_token(browser, serve, tmp_path):
    server = serve("--credentials", tmp_path)
    secrets = {"tls_ca": tmp_path / "cert.pem", "token_file": tmp_path / "read-write.token"}
    with qbound.Client(server.address, **secrets) as client:
        client.create_store("private", line.spec())
    browser.get(f"https://127.0.0.1:{server.port}/")
    wait(browser, lambda: "Sign in" in text(browser))
    find(browser, "#token").send_keys("not-a-tökén-of-this-server", Keys.ENTER)
    wait(browser, lambda: "does not know this token" in text(browser))
    assert "private" not in browser.page_source
    find(browser, "#token").send_keys(
        (tmp_path / "read-only.token").read_text().strip(), Keys.ENTER
    )
    wait(browser, lambda: "private" in find(browser, "#status").text)
    browser.refresh()
    wait(browser, lambda: "private" in find(browser, "#status").text)
    find(browser, "#sign-out").click()
    wait(browser, lambda: "Sign in" in browser.execute_script("return document.body.innerText"))
    assert "private" not in browser.page_source


class OtherSite(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<body>")


def test_another_site_cannot_read_it(chromium, server, client):
    client.create_store("private", line.spec())
    chromium.get(f"http://other.test:{server.port}/")
    wait(chromium, lambda: "call this server localhost" in text(chromium))
    assert "private" not in chromium.page_source

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as other:
        threading.Thread(target=other.serve_forever).start()
        chromium.get(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    page = f"http://127.0.0.1:{server.port}/"
    read = "return fetch(arguments[0]).then((reply) => reply.text(), (error) => error.name)"
    assert chromium.execute_script(read, page + "page/stores") == "TypeError"
    frame = """const frame = Object.assign(document.createElement("iframe"), {src: arguments[0]});
        document.body.append(frame);
        return new Promise((done) => { frame.onload = () => done(frame) })"""
    chromium.switch_to.frame(chromium.execute_script(frame, page))
    assert chromium.find_elements("id", "stores") == []
    chromium.get("about:blank")
    chromium.get_log("browser")
