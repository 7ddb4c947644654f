// The panels around a run's map: totals, heaps, the largest name groups and the hole histogram.

const MAX_LISTED_GROUPS = 8;
const HOLE_LIMITS = [256, 4096, 65536, 2 ** 18, 2 ** 20, 2 ** 22, 2 ** 24, Infinity];

function createGauge(total, parts) {
    return createElement("div", "gauge", ...Object.entries(parts).map(([name, bytes]) => {
        const part = createElement("div", name);
        part.style.width = `${100 * bytes / Math.max(total, 1)}%`;
        return part;
    }));
}

function summarizeBlocks(blocks) {
    const summary = { allocations: 0, largestHole: 0, hasMergedSpans: false, groups: new Map(),
        holes: HOLE_LIMITS.map(() => ({ count: 0, bytes: 0 })) };
    for (const block of blocks) {
        for (const span of block.spans) {
            if (span.spanType === HOLE) {
                const bin = summary.holes[HOLE_LIMITS.findIndex((limit) => span.size < limit)];
                bin.count++;
                bin.bytes += span.size;
                summary.largestHole = Math.max(summary.largestHole, span.size);
                continue;
            }
            summary.allocations++;
            summary.hasMergedSpans ||= span.spanType === MERGED;
            if (!span.matches) continue;
            let sum = summary.groups.get(span.group);
            if (!sum) summary.groups.set(span.group, sum = { name: span.group.name, count: 0, bytes: 0 });
            sum.count += span.spanType !== MERGED;
            sum.bytes += span.live;
        }
    }
    return summary;
}

function showTotals(card, blocks, summary) {
    const held = sumProperty(blocks, "size"), live = sumProperty(blocks, "live");
    const totals = {
        "Held": formatBytes(held),
        "Live": formatBytes(live),
        "Largest hole": formatBytes(summary.largestHole),
        "Fragmentation": `${held > live ? Math.round(100 - 100 * summary.largestHole / (held - live)) : 0}%`,
        "Blocks": formatCount(blocks.length),
        "Allocations": summary.hasMergedSpans ? "over 200,000" : formatCount(summary.allocations),
    };
    card.querySelector(".totals").replaceChildren(...Object.entries(totals).map(([name, value]) =>
        createElement("div", "", createElement("dt", "", name), createElement("dd", "", value))));
}

function showHeaps(card, run, step, blocks) {
    card.querySelector(".heaps").replaceChildren(...memoryHistory.heaps.flatMap((heap, index) => {
        const at = 2 * (step * memoryHistory.heaps.length + index);
        const [usage, budget] = run.budgets.slice(at, at + 2);
        const heapBlocks = blocks.filter((block) => block.heap === index);
        const held = sumProperty(heapBlocks, "size"), live = sumProperty(heapBlocks, "live");
        const bar = createGauge(Math.max(heap.size, usage, held, budget), { usage, held, live, budget });
        bar.title = `${formatBytes(live)} live, ${formatBytes(held)} held, ` +
            `${formatBytes(Math.max(0, usage - held))} used outside the pool. ` +
            `The marker is the budget, in a heap of ${formatBytes(heap.size)}.`;
        return [createElement("span", "", `Heap ${index}, ${heap.description}`), bar,
            createElement("span", usage > budget ? "over" : "muted",
                `${formatBytes(usage)} of a ${formatBytes(budget)} budget`)];
    }));
}

function showGroups(card, summary, searching, onChoose) {
    const sums = [...summary.groups.values()].sort((a, b) => b.bytes - a.bytes);
    card.querySelector(".groups-title").textContent = searching
        ? `${formatCount(sumProperty(sums, "count"))} found, ${formatBytes(sumProperty(sums, "bytes"))} in total`
        : "Largest users";
    card.querySelector(".groups").replaceChildren(...sums.slice(0, MAX_LISTED_GROUPS).map((sum) => {
        const row = createElement("button", "group", createElement("span", "", sum.name),
            createElement("span", "muted", sum.count ? `${formatCount(sum.count)} \u00d7` : ""),
            createElement("span", "", formatBytes(sum.bytes)));
        row.style.setProperty("--share", `${100 * sum.bytes / sums[0].bytes}%`);
        row.title = sum.name;
        row.addEventListener("click", () => onChoose(sum.name));
        return row;
    }));
}

function showHoles(card, { holes }) {
    const maxCount = Math.max(...holes.map((bin) => bin.count));
    card.querySelector(".holes").replaceChildren(...holes.flatMap((bin, index) => {
        const bar = createGauge(maxCount, { held: bin.count });
        bar.title = `${formatBytes(bin.bytes)} in total`;
        const label = index < holes.length - 1 ? `< ${formatBytes(HOLE_LIMITS[index])}` : "larger";
        return [createElement("span", "muted", label), bar, createElement("span", "", formatCount(bin.count))];
    }));
}
