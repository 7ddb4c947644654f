// A run's memory map. The blocks of each memory type wrap across rows at one scale. Only visible rows are
// drawn, and spans narrower than a pixel are blended, so the cost stays low for any span count.

const ROW_HEIGHT = 24, BAR_HEIGHT = 20, HEADING_HEIGHT = 22, BLOCK_GAP = 6, MIN_BLOCK_WIDTH = 3;

class BlockMap {
    constructor(box) {
        this.box = box;
        this.extent = box.firstElementChild;
        this.canvas = box.querySelector("canvas");
        this.strip = document.createElement("canvas");
        this.sections = [];
        box.addEventListener("scroll", () => this.draw());
        this.canvas.addEventListener("pointermove",
            (event) => showTooltip(event, this.getTooltipLines(this.hitTest(event))));
        this.canvas.addEventListener("pointerleave", (event) => showTooltip(event, null));
    }

    // Sets each block's `start`, its offset in pixels along the wrapped rows of its section.
    layOut(blocks, bytesPerPixel) {
        this.width = Math.max(this.box.clientWidth, 1);
        this.sections = [];
        for (const block of blocks) {
            if (this.sections.at(-1)?.type !== block.type)
                this.sections.push({ type: block.type, blocks: [], length: -BLOCK_GAP });
            const section = this.sections.at(-1);
            block.start = section.length + BLOCK_GAP;
            block.length = Math.max(MIN_BLOCK_WIDTH, Math.round(block.size / bytesPerPixel));
            section.length = block.start + block.length;
            section.blocks.push(block);
        }
        let bottom = 0;
        for (const section of this.sections) {
            section.top = bottom + HEADING_HEIGHT;
            section.rows = Math.ceil(section.length / this.width);
            bottom = section.top + section.rows * ROW_HEIGHT;
        }
        this.extent.style.height = `${bottom}px`;
    }

    // Returns the block and the byte offset under a pointer, or null.
    hitTest({ clientX, clientY }) {
        const bounds = this.canvas.getBoundingClientRect();
        const y = clientY - bounds.top + this.box.scrollTop;
        const section = this.sections.find(({ top, rows }) => top <= y && y < top + rows * ROW_HEIGHT);
        if (!section) return null;
        const pixelOffset = Math.floor((y - section.top) / ROW_HEIGHT) * this.width + clientX - bounds.left;
        const { blocks } = section;
        const block = blocks[findLastIndexUpTo(blocks.length, (i) => blocks[i].start, pixelOffset)];
        const offset = (pixelOffset - block.start) / block.length * block.size;
        return offset < block.size ? { block, offset, y: clientY - bounds.top } : null;
    }

    // Scrolls a byte to `y` pixels from the top.
    scrollToByte({ block, offset, y }) {
        const section = this.sections.find(({ type }) => type === block.type);
        const pixelOffset = block.start + offset / block.size * block.length;
        this.box.scrollTop = section.top + Math.floor(pixelOffset / this.width) * ROW_HEIGHT + BAR_HEIGHT / 2 - y;
    }

    getTooltipLines(location) {
        if (!location) return null;
        const { block, offset } = location;
        const span = block.spans[findLastIndexUpTo(block.spans.length, (i) => block.spans[i].offset, offset)];
        const attributes = [block.dedicated && "dedicated", block.slices && "slices",
            block.arena !== undefined && `arena ${block.arena}`, `${Math.round(100 * block.live / block.size)}% live`];
        const typeLabel = SPAN_TYPE_LABELS[span.spanType];
        return [span.name || typeLabel,
            `${formatBytes(span.size)} at offset ${formatCount(span.offset)}${span.name ? `, ${typeLabel}` : ""}`,
            `Block ${block.serial}: ${formatBytes(block.size)}, ${attributes.filter(Boolean).join(", ")}`];
    }

    draw(colors = this.colors) {
        this.colors = colors;
        if (!colors) return;
        const height = this.box.clientHeight, top = this.box.scrollTop;
        const context = prepareCanvas(this.canvas, this.width, height);
        this.canvas.style.width = `${this.width}px`;
        this.canvas.style.height = `${height}px`;
        context.imageSmoothingEnabled = false;
        this.strip.width = this.width;
        this.strip.height = 1;
        this.channels = SPAN_TYPE_NAMES.map((spanType) => colors[spanType].match(/\d+/g).map(Number));
        context.fillStyle = colors.muted;
        if (!this.sections.length) context.fillText("The pool holds no memory here.", 0, HEADING_HEIGHT / 2);
        for (const section of this.sections) {
            const type = memoryHistory.types[section.type];
            context.fillStyle = colors.muted;
            context.fillText(`Heap ${type.heap}, type ${section.type} (${type.description}): ` +
                `${formatBytes(sumProperty(section.blocks, "live"))} live of ` +
                `${formatBytes(sumProperty(section.blocks, "size"))}`,
            0, section.top - top - HEADING_HEIGHT / 2);
            const end = Math.min(section.rows, (top + height - section.top) / ROW_HEIGHT);
            for (let row = Math.max(0, Math.floor((top - section.top) / ROW_HEIGHT)); row < end; row++)
                this.drawRow(context, section.blocks, row * this.width, section.top + row * ROW_HEIGHT - top);
        }
    }

    // Calls `visit` with each span in a row, and its left and right pixel coordinates.
    forEachSpanInRow(blocks, start, visit) {
        const end = start + this.width;
        for (let b = findLastIndexUpTo(blocks.length, (i) => blocks[i].start, start); blocks[b]?.start < end; b++) {
            const { spans, size, length } = blocks[b];
            const origin = blocks[b].start - start, scale = length / size;
            const first = findLastIndexUpTo(spans.length, (i) => spans[i].offset, -origin / scale);
            for (let s = first; s < spans.length; s++) {
                const left = origin + spans[s].offset * scale;
                if (left >= this.width) break;
                visit(spans[s], Math.max(left, 0), Math.min(left + spans[s].size * scale, this.width));
            }
        }
    }

    drawRow(context, blocks, start, y) {
        const sums = new Float32Array(4 * this.width), hole = this.channels[HOLE];
        const wide = [];
        this.forEachSpanInRow(blocks, start, (span, left, right) => {
            const color = this.channels[span.spanType], strength = span.live / span.size * (span.matches ? 1 : 0.14);
            for (let x = Math.floor(left); x < right; x++) {
                const cover = Math.max(0, Math.min(right, x + 1) - Math.max(left, x));
                for (let c = 0; c < 3; c++) sums[4 * x + c] += cover * (hole[c] + strength * (color[c] - hole[c]));
                sums[4 * x + 3] += cover * 255;
            }
            // A search match must be visible even if it is narrower than a pixel.
            const isMatch = this.searching && span.matches && span.live;
            if (right - left >= 4 || (isMatch && wide.at(-1)?.right !== Math.ceil(right)))
                wide.push({ span, left, right: right - left < 4 ? Math.ceil(right) : right });
        });
        const pixels = new ImageData(new Uint8ClampedArray(sums), this.width, 1);
        this.strip.getContext("2d").putImageData(pixels, 0, 0);
        context.drawImage(this.strip, 0, y, this.width, BAR_HEIGHT);
        for (const each of wide) this.drawSpanDetails(context, each, y);
    }

    // Draws a span's edge, and its name if that fits.
    drawSpanDetails(context, { span, left, right }, y) {
        if (right - left < 4) {
            context.fillStyle = this.colors[SPAN_TYPE_NAMES[span.spanType]];
            context.fillRect(right - 1, y, 1, BAR_HEIGHT);
            return;
        }
        context.fillStyle = this.colors.card;
        context.globalAlpha = 0.55;
        if (right < this.width) context.fillRect(Math.round(right) - 1, y, 1, BAR_HEIGHT);
        context.globalAlpha = 1;
        if (!span.live || !span.matches || span.spanType === MERGED || right - left < 44) return;
        const label = [span.name, formatBytes(span.size)].find((text) =>
            text && context.measureText(text).width < right - left - 8);
        if (label) context.fillText(label, left + 4, y + BAR_HEIGHT / 2 + 0.5);
    }
}
