// Builds the report, and connects its controls to the view state.

const STEPS_PER_SECOND = 20;
const MAX_MAP_HEIGHT = 4e6; // pixels; browsers limit the height of a scrollable element

const view = { step: 0, zoom: 1, colors: readPalette(), playTimer: 0, queued: false };

const cards = memoryHistory.runs.map((run) => {
    const card = getElement("run").content.firstElementChild.cloneNode(true);
    getElement("runs").append(card);
    card.querySelector(".name").textContent = run.name;
    card.querySelector(".summary").textContent = run.summary;
    Object.assign(card.querySelector(".error"), { textContent: run.error, hidden: !run.error });
    return { run, card, map: new BlockMap(card.querySelector(".map")), blocks: [] };
});
const chart = memoryHistory.runs[0].curve.length ? new Chart(getElement("chart"), seek) : null;

// Returns the step at which any run has the most held bytes.
function findPeakStep() {
    let best = { held: -1 };
    for (const run of memoryHistory.runs) {
        const changes = new Float64Array(memoryHistory.steps.length + 1);
        for (const block of run.blocks) {
            changes[block.first] += block.size;
            changes[block.end] -= block.size;
        }
        for (let step = 0, held = 0; step < memoryHistory.steps.length; step++) {
            held += changes[step];
            if (held > best.held)
                best = { held, step, blocks: run.blocks.filter((b) => b.first <= step && step < b.end) };
        }
    }
    return best;
}
const peak = findPeakStep();

// All runs and steps share one scale, so that they are comparable. At zoom 1, the peak step fits exactly.
function computeFitScale() {
    const { clientWidth, clientHeight } = cards[0].map.box;
    const types = new Set(peak.blocks.map((block) => block.type)).size;
    const rowCount = Math.floor((clientHeight - types * HEADING_HEIGHT) / ROW_HEIGHT);
    const availablePixels = Math.max(2, rowCount - types * 0.75) * clientWidth;
    return Math.max(peak.held, 1) / Math.max(availablePixels - peak.blocks.length * BLOCK_GAP, availablePixels / 3, 1);
}

function drawMaps(anchors = []) {
    const bytesPerPixel = computeFitScale() / view.zoom;
    cards.forEach(({ map, blocks }, index) => {
        map.layOut(blocks, bytesPerPixel);
        if (anchors[index]) map.scrollToByte(anchors[index]);
        map.draw(view.colors);
    });
    getElement("scale").textContent = `${formatBytes(bytesPerPixel * cards[0].map.width)} per row`;
}

function render() {
    const searching = getElement("search").value.trim() !== "";
    for (const each of cards) {
        each.blocks = getBlocksAtStep(each.run, view.step);
        each.map.searching = searching;
        const summary = summarizeBlocks(each.blocks);
        showTotals(each.card, each.blocks, summary);
        showHeaps(each.card, each.run, view.step, each.blocks);
        showGroups(each.card, summary, searching,
            (name) => applySearch(getElement("search").value === name ? "" : name));
        showHoles(each.card, summary);
    }
    drawMaps();
    const [event, frame, failure] = memoryHistory.steps[view.step];
    getElement("step").value = view.step;
    getElement("position").textContent =
        `Frame ${formatCount(frame)}, ${failure ? "out of memory" : `event ${formatCount(event)}`}`;
    chart?.draw(view.colors, view.step);
}

function seek(step) {
    view.step = step;
    if (view.queued) return;
    view.queued = true;
    requestAnimationFrame(() => {
        view.queued = false;
        render();
    });
}

function applySearch(text) {
    getElement("search").value = text;
    markMatches(text);
    render();
    if (view.zoom === 1 || !text) return;
    const isMatch = (span) => span.matches && span.live;
    for (const { map, blocks } of cards) {
        const block = blocks.find(({ spans }) => spans.some(isMatch));
        if (block) map.scrollToByte({ block, offset: block.spans.find(isMatch).offset, y: 2 * ROW_HEIGHT });
    }
}

// Zooms around the byte under the pointer, or else the byte at the top of each map.
function zoomBy(factor, pointer) {
    const anchors = cards.map(({ map }) => {
        const { left, top } = map.canvas.getBoundingClientRect();
        const topLeft = { clientX: left + 1, clientY: top + HEADING_HEIGHT + 1 };
        return map.hitTest(pointer?.target === map.canvas ? pointer : topLeft);
    });
    const maxZoom = Math.min(computeFitScale(), MAX_MAP_HEIGHT / cards[0].map.box.clientHeight);
    view.zoom = Math.max(1, Math.min(view.zoom * factor, maxZoom));
    drawMaps(anchors);
}

function togglePlay() {
    const last = memoryHistory.steps.length - 1;
    clearInterval(view.playTimer);
    if (!view.playTimer && view.step === last) seek(0);
    view.playTimer = view.playTimer ? 0
        : setInterval(() => (view.step < last ? seek(view.step + 1) : togglePlay()), 1000 / STEPS_PER_SECOND);
    getElement("play").textContent = view.playTimer ? "Pause" : "Play";
}

function createLegendEntry(color, description, opacity = 1) {
    const swatch = createElement("span", "swatch");
    Object.assign(swatch.style, { background: `var(--${color})`, opacity });
    return createElement("span", "", swatch, description);
}

const darkSystem = matchMedia("(prefers-color-scheme: dark)");
function updateColors() {
    view.colors = readPalette();
    render();
}

document.title = `${memoryHistory.title} \u2013 vkpool`;
getElement("title").textContent = memoryHistory.title;
getElement("device").textContent = memoryHistory.device;
getElement("timeline").hidden = !chart;
getElement("step").max = memoryHistory.steps.length - 1;
getElement("map-legend").append(...[...usedSpanTypes].sort().map((spanType) =>
    createLegendEntry(SPAN_TYPE_NAMES[spanType], SPAN_TYPE_LABELS[spanType])));
getElement("chart-legend").append(createLegendEntry("merged", "requested and not freed", 0.4),
    ...memoryHistory.runs.map((run, index) => createLegendEntry(`run${index}`, `held with ${run.name.split(",")[0]}`)));

getElement("step").addEventListener("input", (event) => seek(event.target.valueAsNumber));
getElement("play").addEventListener("click", togglePlay);
getElement("search").addEventListener("input", (event) => applySearch(event.target.value));
getElement("zoom-in").addEventListener("click", () => zoomBy(2));
getElement("zoom-out").addEventListener("click", () => zoomBy(0.5));
getElement("zoom-fit").addEventListener("click", () => zoomBy(0));
getElement("theme").addEventListener("click", () => {
    const { style } = document.documentElement;
    style.colorScheme = (style.colorScheme ? style.colorScheme === "dark" : darkSystem.matches) ? "light" : "dark";
    updateColors();
});
for (const { map } of cards) {
    map.canvas.addEventListener("dblclick", (event) => zoomBy(event.shiftKey ? 0.25 : 4, event));
    map.canvas.addEventListener("wheel", (event) => {
        if (!event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        zoomBy(2 ** Math.max(-0.5, Math.min(-event.deltaY / 60, 0.5)), event);
    }, { passive: false });
}
darkSystem.addEventListener("change", updateColors);
addEventListener("resize", () => seek(view.step));

const firstFailure = memoryHistory.steps.findIndex(([, , failure]) => failure);
view.step = firstFailure < 0 ? peak.step : firstFailure;
render();
