// The memory history that html_report.c wrote, its state at one step, and shared helpers.
// Names are inserted into the document only as text nodes.

const getElement = (id) => document.getElementById(id);
const memoryHistory = JSON.parse(getElement("data").textContent);

// The values must match history_span_type in history.h.
const HOLE = 0, BUFFER = 1, IMAGE = 2, UNKNOWN = 3, PENDING = 4, SPILLED = 5, MERGED = 6;
const SPAN_TYPE_NAMES = ["hole", "buffer", "image", "unknown", "pending", "spilled", "merged"];
const SPAN_TYPE_LABELS = ["hole", "buffer", "image", "unknown kind", "freed, waiting", "spilled", "merged small spans"];
const UNNAMED_LABELS = ["", "unnamed buffer", "unnamed image", "unnamed", "freed, waiting for a frame", "unnamed",
    "too small to list"];

function formatBytes(bytes) {
    const unit = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
    const value = bytes / 1024 ** unit;
    return `${Number(value.toFixed(unit ? 1 : 0))} ${["B", "KiB", "MiB", "GiB", "TiB"][unit]}`;
}

const formatCount = (number) => number.toLocaleString("en");

function createElement(tag, className, ...children) {
    const created = document.createElement(tag);
    created.className = className;
    created.append(...children);
    return created;
}

// Returns the last index below `count` whose key is at most `value`, or 0.
function findLastIndexUpTo(count, keyAt, value) {
    let low = 0;
    for (let high = count; high - low > 1;) {
        const middle = (low + high) >> 1;
        if (keyAt(middle) <= value) low = middle;
        else high = middle;
    }
    return low;
}

// Returns the style sheet's colors for the current color scheme.
function readPalette() {
    const probe = document.body.appendChild(createElement("span", ""));
    const colors = {};
    for (const name of [...SPAN_TYPE_NAMES, "card", "line", "text", "muted", "run0", "run1"]) {
        probe.style.color = `var(--${name})`;
        colors[name] = getComputedStyle(probe).color;
    }
    probe.remove();
    return colors;
}

// Resizes a canvas for devicePixelRatio, clears it and returns its context.
function prepareCanvas(canvas, width, height) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "11px system-ui, sans-serif";
    context.textBaseline = "middle";
    return context;
}

// As in `vkpool show`, names that differ only in their digits form one group, as do unnamed spans of one size.
const groups = new Map();
function getNameGroup(spanType, name, size) {
    let key = `(${UNNAMED_LABELS[spanType]})`;
    if (spanType !== HOLE && spanType !== PENDING && spanType !== MERGED)
        key = name ? name.replace(/\d+/g, "#") : `(${UNNAMED_LABELS[spanType]}, ${formatBytes(size)})`;
    if (!groups.has(key)) groups.set(key, { name: key, lowerCaseName: key.toLowerCase() });
    return groups.get(key);
}

const usedSpanTypes = new Set([HOLE]);
function unpackSpans(values) {
    // The objects are created in offset order, for memory locality when drawing.
    const starts = Array.from({ length: values.length / 6 }, (_, index) => 6 * index);
    return starts.sort((a, b) => values[a] - values[b]).map((i) => {
        const size = values[i + 1], spanType = values[i + 2];
        const name = typeof values[i + 5] === "string" ? values[i + 5] : "";
        let live = spanType === HOLE ? 0 : size;
        if (spanType === MERGED) live = values[i + 5];
        usedSpanTypes.add(spanType);
        return { offset: values[i], size, spanType, first: values[i + 3], end: values[i + 4], name, live,
            group: getNameGroup(spanType, name, size), matches: true };
    });
}

for (const run of memoryHistory.runs) {
    for (const block of run.blocks) {
        block.heap = memoryHistory.types[block.type].heap;
        block.spans = unpackSpans(block.spans);
    }
    run.blocks.sort((a, b) => a.heap - b.heap || a.type - b.type || a.serial - b.serial);
}

function markMatches(text) {
    const query = text.trim().toLowerCase();
    for (const run of memoryHistory.runs)
        for (const block of run.blocks)
            for (const span of block.spans)
                span.matches = !query || span.group.lowerCaseName.includes(query) ||
                    span.name.toLowerCase().includes(query);
}

// Returns a run's blocks at `step`, each with the spans that exist at that step.
function getBlocksAtStep(run, step) {
    const existsAtStep = (item) => item.first <= step && step < item.end;
    return run.blocks.filter(existsAtStep).map((block) => {
        const spans = block.spans.filter(existsAtStep);
        return { ...block, spans, live: spans.reduce((sum, span) => sum + span.live, 0) };
    });
}

const sumProperty = (blocks, key) => blocks.reduce((sum, block) => sum + block[key], 0);

function showTooltip(pointer, lines) {
    const tooltip = getElement("tooltip");
    tooltip.hidden = !lines;
    if (!lines) return;
    tooltip.replaceChildren(...lines.map((line) => createElement("div", "", line)));
    tooltip.style.left = `${Math.max(0, Math.min(pointer.clientX + 14, innerWidth - tooltip.offsetWidth - 20))}px`;
    const below = pointer.clientY + 18;
    const above = pointer.clientY - tooltip.offsetHeight - 10;
    tooltip.style.top = `${below + tooltip.offsetHeight < innerHeight ? below : above}px`;
}
