"""The page, as a user meets it."""

import html
import json
import re

from playwright.sync_api import expect


def encoder(layers=4, activation=lambda layer: "Relu"):
    """Each layer has two Identities and a pair of Negs that can go."""
    lines, last = ["x = input f32[n,8]"], "x"
    for i in range(layers):
        for name, call in [
            ("dense/product", "MatMul({}, random f32[8,8])"),
            ("dense/copy", "Identity({})"),
            ("dense/wave", "Sin({})"),
            ("signs/first", "Neg({})"),
            ("signs/second", "Neg({})"),
            ("norm/scale", "Mul({}, x)"),
            ("norm/squash", "Tanh({})"),
            ("copy", "Identity({})"),
            ("act", activation(i) + "({})"),
        ]:
            result = f'"encoder/layer.{i}/{name}"'
            lines.append(f"{result} = {call.format(last)}")
            last = result
    return "\n".join([*lines, f"y = Softmax({last})"])


def tree(page, name):
    return page.locator("#graph").get_by_role("tree", name=name)


def item(graph, name):
    return graph.get_by_role("treeitem", name=name, exact=True)


def click_heading(element):
    element.locator("> .box").click(position={"x": 20, "y": 10})


def selected(graph):
    return graph.locator('[aria-selected="true"]')


def test_it_opens_on_the_verdict_and_the_table(open_page):
    page = open_page("opt", encoder())
    expect(page.get_by_role("heading", name="passed")).to_be_in_viewport()
    rows = page.locator("#summary").get_by_role("row")
    expect(rows.filter(has_text="Ops").get_by_role("cell")).to_have_text(["37", "21", "−43%"])
    products = rows.filter(has_text="Multiply-adds").get_by_role("cell")
    expect(products).to_have_text(["256 · n", "256 · n", ""])
    expect(page.locator("#cost").get_by_role("row").nth(1)).to_contain_text("MatMul")


def test_groups_unfold_on_both_sides(open_page):
    page = open_page("opt", encoder(layers=20))
    before, after = tree(page, "Before"), tree(page, "After")
    repeated = item(before, "encoder")
    expect(repeated).to_contain_text("×20")
    if repeated.get_attribute("aria-expanded") == "false":
        click_heading(repeated)
    layer = item(before, "encoder/layer.0")
    expect(layer).to_contain_text("9 nodes · 5.0% −4")
    click_heading(layer)
    expect(item(before, "Identity encoder/layer.0/copy")).to_have_class(re.compile("removed"))
    expect(item(after, "encoder/layer.0")).to_have_attribute("aria-expanded", "true")
    click_heading(layer)
    expect(item(before, "Identity encoder/layer.0/copy")).to_have_count(0)


def test_search_leads_to_a_node_and_its_details(open_page):
    page = open_page("opt", encoder())
    page.keyboard.press("/")
    page.keyboard.type("layer.2 MATMUL")
    expect(page.locator("#graph").get_by_role("status")).to_have_text("1 match")
    page.keyboard.press("Enter")
    for side in ("Before", "After"):
        node = selected(tree(page, side))
        expect(node).to_have_attribute("aria-label", "MatMul encoder/layer.2/dense/product")
        expect(node).to_be_in_viewport()
    for fact in ("float32[n,8]", "constant float32[8,8]", "64 · n"):
        expect(page.locator("#details")).to_contain_text(fact)
    page.get_by_role("searchbox").fill("no such node")
    expect(page.locator("#graph").get_by_role("status")).to_have_text("0 matches")


def test_patches_are_stepped_through_by_rule(open_page):
    page = open_page("opt", encoder())
    position, patch = page.locator("#patches").get_by_role("status"), page.locator("#patch")
    page.locator("#rules").get_by_role("button", name="identity/").click()
    expect(position).to_have_text("1 of 8")
    expect(patch.locator(".badge")).to_have_text("proved")
    expect(patch.locator(".item.removed")).to_contain_text("Identity")
    first = patch.locator("> h3").inner_text()
    page.get_by_role("button", name="Next", exact=True).click()
    expect(patch.locator("> h3")).not_to_have_text(first)
    page.keyboard.type("npp")
    expect(patch.locator("> h3")).to_have_text(first)
    page.get_by_role("button", name="Previous").click()
    expect(position).to_have_text("8 of 8")

    # From a patch to its node, and back.
    heading = patch.locator("> h3").inner_text()
    patch.locator("> h3").get_by_role("button").click()
    expect(page.locator("#details")).to_contain_text("Removed")
    page.keyboard.press("n")
    page.locator("#details").get_by_role("button", name="identity/").click()
    expect(patch.locator("> h3")).to_have_text(heading)


def test_a_wrong_patch_is_shown_first(open_page, tmp_path):
    rules = tmp_path / "wrong.rules"
    rules.write_text(
        'pass wrong "Changes a function"\nrule swap\n    Tanh(x)\nbecomes\n    Sigmoid(x)\n'
    )
    page = open_page("opt", encoder(), options=["--rules", rules], status=1)
    expect(page.locator("#verdict")).to_contain_text("is at fault")
    expect(page.locator("#patch .badge")).to_have_text("wrong")
    expect(page.locator("#patch .item.added")).to_contain_text("Sigmoid")


def test_verify_shows_where_two_models_part(open_page):
    wrong = encoder(activation=lambda layer: "Abs" if layer == 2 else "Relu")
    page = open_page("verify", encoder(), wrong, status=1)
    plot = page.get_by_role("slider")
    expect(plot).to_contain_text("first divergence")
    expect(plot).to_have_attribute("aria-valuetext", re.compile("^encoder/layer.2/act"))
    expect(selected(tree(page, "Second"))).to_contain_text("Abs")
    expect(page.locator("#counterexample").get_by_role("rowheader")).to_have_text(["x"])
    plot.press("ArrowLeft")
    expect(plot).to_have_attribute("aria-valuetext", re.compile("layer.2/copy: largest error 0 "))
    plot.press("Enter")
    expect(page.locator("#details .name")).to_have_text("encoder/layer.2/copy")


def test_names_that_are_markup_stay_text(open_page):
    names = [
        "</script><script>document.title = 'run'</script>",
        "<img src=x onerror=\"document.title = 'run'\">",
        "<!--<script>",
        "&amp;<b>é\u2028",
        "__proto__",
    ]
    quoted = [json.dumps(name, ensure_ascii=False) for name in names]
    lines = [f"{quoted[0]} = input f32[2]"]
    lines += [f"{b} = Neg({a})" for a, b in zip(quoted, quoted[1:])]
    model = "\n".join(lines)
    for page_of in (
        lambda: open_page("opt", model),
        lambda: open_page("verify", model, model.replace("Neg", "Abs", 1), status=1),
    ):
        page = page_of()
        for name in (*names[:3], "__proto__"):
            page.get_by_role("searchbox").fill(name)
            page.keyboard.press("Enter")
            expect(page.locator("#details .name")).to_have_text(name)
        expect(page.locator("body :is(img, b, script)")).to_have_count(0)
        assert page.title() != "run"


def test_the_graph_works_by_keyboard(open_page):
    page = open_page("draw", encoder(layers=6))
    graph = tree(page, "Model")
    page.keyboard.press("/")
    for _ in range(4):  # Past the three buttons.
        page.keyboard.press("Tab")
    expect(graph).to_be_focused()
    page.keyboard.press("ArrowDown")
    expect(selected(graph)).to_have_attribute("aria-label", "input x")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowLeft")
    expect(item(graph, "encoder")).to_have_attribute("aria-expanded", "false")
    page.keyboard.press("Enter")
    expect(item(graph, "encoder")).to_have_attribute("aria-expanded", "true")

    start = item(graph, "input x").bounding_box()
    page.keyboard.press("Shift+ArrowRight")
    assert item(graph, "input x").bounding_box()["x"] < start["x"]
    page.keyboard.press("+")
    assert item(graph, "input x").bounding_box()["width"] > start["width"]


def test_a_drag_moves_the_graph_and_selects_nothing(open_page):
    page = open_page("draw", encoder(layers=1))
    node = item(tree(page, "Model"), "input x")
    start = node.bounding_box()
    page.mouse.move(start["x"] + 20, start["y"] + 10)
    page.mouse.down()
    page.mouse.move(start["x"] + 120, start["y"] + 10, steps=3)
    page.mouse.up()
    assert round(node.bounding_box()["x"] - start["x"]) == 100
    expect(selected(tree(page, "Model"))).to_have_count(0)


def test_a_long_graph_without_scopes_is_folded(open_page):
    lines = [f"y{i + 1} = {'Neg' if bin(i).count('1') % 2 else 'Abs'}(y{i})" for i in range(5000)]
    page = open_page("draw", "\n".join(["y0 = input f32[2]", *lines]))
    assert tree(page, "Model").get_by_role("treeitem").count() < 50
    page.get_by_role("searchbox").fill("y321")
    page.keyboard.press("Enter")
    expect(page.locator("#details .name")).to_have_text("y321")
    assert tree(page, "Model").get_by_role("treeitem").count() < 200


def test_bodies_are_groups(open_page):
    branches = (
        "then_branch={ a = Neg(x); b = Exp(a); output b }, else_branch={ d = Abs(x); output d }"
    )
    model = f"x = input f32[2]; c = input bool[]; y = If(c, {branches})"
    page = open_page("draw", model, options=["--around", "x"])
    expect(item(item(tree(page, "Model"), "y/body 1"), "Exp b")).to_be_visible()
    expect(page.locator("#details").get_by_role("button")).to_have_text(["a", "d"])


def test_light_and_dark(open_page):
    page = open_page("draw", encoder(layers=1))
    body, white = page.locator("body"), "rgb(255, 255, 255)"
    expect(body).to_have_css("background-color", white)
    page.emulate_media(color_scheme="dark")
    expect(body).not_to_have_css("background-color", white)
    page.get_by_role("button", name="Light or dark").click()
    expect(body).to_have_css("background-color", white)


def test_it_works_in_a_notebooks_frame(open_page, tmp_path):
    page = open_page("opt", encoder())
    source = html.escape((tmp_path / "page.html").read_text())
    page.goto("about:blank")
    page.set_content(f'<iframe sandbox="allow-scripts" width=900 height=800 srcdoc="{source}">')
    frame = page.frame_locator("iframe")
    frame.get_by_role("navigation").get_by_role("button", name="Patches").click()
    expect(frame.locator("#patch .badge")).to_be_in_viewport()
