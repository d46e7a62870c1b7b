"""Reading and working the page."""


def poll(page):
    """A tab that comes to the front asks at once, which spares the wait for the next poll."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def boxes(page, selector):
    script = "(all) => all.map((one) => one.getBoundingClientRect().toJSON())"
    return page.eval_on_selector_all(selector, script)


def id_on_map(page, id_):
    return page.locator(f"#map .ids [data-cluster='{id_}'] rect")


def listed(page, id_):
    return page.locator(f"#clusters [data-cluster='{id_}']")


def letters_from_left(locator):
    """The letters of a line in the order in which they are drawn."""
    return locator.evaluate("""(node) => {
        const [walker, letters] = [document.createTreeWalker(node, NodeFilter.SHOW_TEXT), []];
        while (walker.nextNode()) {
            [...walker.currentNode.data].forEach((letter, at) => {
                const range = document.createRange();
                range.setStart(walker.currentNode, at);
                range.setEnd(walker.currentNode, at + 1);
                letters.push([range.getBoundingClientRect().left, letter]);
            });
        }
        return letters.sort((a, b) => a[0] - b[0]).map(([, letter]) => letter).join("");
    }""")
