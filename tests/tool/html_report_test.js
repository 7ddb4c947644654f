// Operates an HTML report through its controls, and writes the result to the document's title.

const MARKUP_NAME = "<\/script><b>bold</b>\x3c!--";
const getText = (selector, index = 0) => document.querySelectorAll(selector)[index].textContent;

function assertContains(actual, expected) {
    if (!String(actual).includes(expected)) throw new Error(`"${actual}" does not contain "${expected}"`);
}

function setInputValue(id, value) {
    document.getElementById(id).value = value;
    document.getElementById(id).dispatchEvent(new Event("input"));
}

// Hovers over a map at `fraction` of the width of its first row. Returns the tooltip and the pixel's color.
function hoverMap(run, fraction) {
    const canvas = document.querySelectorAll(".map canvas")[run];
    const { left, top, width } = canvas.getBoundingClientRect();
    canvas.dispatchEvent(new PointerEvent("pointermove", { clientX: left + fraction * width, clientY: top + 24 }));
    const [red, green, blue] = canvas.getContext("2d").getImageData(fraction * width, 24, 1, 1).data;
    return `${getText("#tooltip")} rgb(${red}, ${green}, ${blue})`;
}

function assertNamesAreEscaped() {
    setInputValue("search", "<\/SCRIPT>");
    assertContains(getText(".groups-title"), "1 found");
    assertContains(getText(".groups"), MARKUP_NAME);
    assertContains(`${document.querySelectorAll("b, i").length} elements`, "0 elements");
    setInputValue("search", "");
}

function testTrace() {
    assertNamesAreEscaped();
    assertContains(getText("#device"), "<i>Small</i> GPU");
    assertContains(getText("#position"), "Frame 4, out of memory");
    assertContains(getText(".error"), "out of device memory for 16777216 bytes");
    assertContains(getText(".totals", 0), "Held1 MiBLive1 MiB");
    assertContains(getText(".totals", 1), "Held2 MiBLive1 MiB");
    assertContains(hoverMap(0, 0.1), "mesh 4");
    assertContains(hoverMap(1, 0.1), "mesh 3");
    assertContains(hoverMap(0, 0.1), readPalette().buffer);
    assertContains(getText(".groups"), "caf\uFFFD");

    setInputValue("step", 1);
    assertContains(getText("#position"), "Frame 2");
    assertContains(getText(".totals"), "Largest hole512 KiBFragmentation33%");
    assertContains(hoverMap(0, 0.1), "hole512 KiB at offset 0");
    const light = hoverMap(0, 0.1);
    document.getElementById("theme").click();
    assertContains(hoverMap(0, 0.1) === light ? "the same color" : "another color", "another");
}

function testSnapshot() {
    assertNamesAreEscaped();
    assertContains(getText(".error"), "A request for 3.0 MiB");
    assertContains(getText(".groups"), "mesh #2 \u00d7192 KiB");
    assertContains(hoverMap(0, 0.5), "at offset");
    for (let i = 0; i < 8; i++) document.getElementById("zoom-in").click();
    document.querySelector(".map").scrollTop = 0;
    assertContains(hoverMap(0, 0.9), "hole64 KiB at offset 0");
}

function runTest(test) {
    window.requestAnimationFrame = (draw) => draw();
    try {
        test();
        document.title = "passed";
    } catch (error) {
        document.title = `${error.message} ${error.stack.split("\n").slice(1, 3).join(" ")}`;
    }
}
