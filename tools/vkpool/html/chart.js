// Chart of the held and live bytes over a trace. The x axis is in events, not frames, so that a level load
// within one frame is not compressed.

const CHART_LEFT = 64, CHART_TOP = 8, CHART_BOTTOM = 18;

class Chart {
    constructor(canvas, onSeek) {
        this.canvas = canvas;
        this.points = memoryHistory.runs[0].curve; // [event, frame, held, live]
        this.first = this.points[0][0];
        this.span = Math.max(1, this.points.at(-1)[0] - this.first);
        this.peak = Math.max(1, ...memoryHistory.runs.flatMap((run) => run.curve.map((point) => point[2])));
        const onPointer = (pointer) => {
            const event = this.first + (pointer.offsetX - CHART_LEFT) / this.getPlotWidth() * this.span;
            const { steps, runs } = memoryHistory;
            if (pointer.buttons) onSeek(findLastIndexUpTo(steps.length, (i) => steps[i][0], event));
            const index = findLastIndexUpTo(this.points.length, (i) => this.points[i][0], event);
            showTooltip(pointer, [`Frame ${formatCount(this.points[index][1])}`, ...runs.map(({ name, curve }) =>
                `${name}: ${formatBytes(curve[index][2])} held, ${formatBytes(curve[index][3])} requested`)]);
        };
        canvas.addEventListener("pointerdown", onPointer);
        canvas.addEventListener("pointermove", onPointer);
        canvas.addEventListener("pointerleave", (pointer) => showTooltip(pointer, null));
    }

    getPlotWidth() {
        return this.canvas.clientWidth - CHART_LEFT - 6;
    }

    draw(colors, step) {
        const { clientWidth, clientHeight } = this.canvas;
        const context = prepareCanvas(this.canvas, clientWidth, clientHeight);
        const baseline = clientHeight - CHART_BOTTOM;
        const x = (event) => CHART_LEFT + (event - this.first) / this.span * this.getPlotWidth();
        const y = (bytes) => baseline - bytes / this.peak * (baseline - CHART_TOP);
        const buildPath = (curve, column) => {
            context.beginPath();
            context.moveTo(CHART_LEFT, baseline);
            for (const point of curve) context.lineTo(x(point[0]), y(point[column]));
        };

        context.textAlign = "right";
        for (let bytes = 0; bytes <= this.peak; bytes += 2 ** Math.ceil(Math.log2(this.peak / 5))) {
            context.fillStyle = colors.line;
            context.fillRect(CHART_LEFT, Math.round(y(bytes)), this.getPlotWidth(), 1);
            context.fillStyle = colors.muted;
            context.fillText(formatBytes(bytes), CHART_LEFT - 8, y(bytes));
        }
        const ticks = Math.max(1, Math.floor(this.getPlotWidth() / 180));
        for (let tick = 0; tick <= ticks; tick++) {
            const event = this.first + this.span * tick / ticks;
            const frame = this.points[findLastIndexUpTo(this.points.length, (i) => this.points[i][0], event)][1];
            context.textAlign = tick === ticks ? "right" : "center";
            if (tick === 0) context.textAlign = "left";
            const hasFrames = this.points.at(-1)[1] > 0;
            const label = hasFrames ? `frame ${formatCount(frame)}` : `event ${formatCount(Math.round(event))}`;
            context.fillText(label, x(event), baseline + 11);
        }

        buildPath(this.points, 3);
        context.lineTo(x(this.first + this.span), baseline);
        context.fillStyle = colors.merged;
        context.globalAlpha = 0.3;
        context.fill();
        context.globalAlpha = 1;
        context.lineWidth = 1.5;
        context.lineJoin = "round";
        for (let index = memoryHistory.runs.length; index--;) {
            buildPath(memoryHistory.runs[index].curve, 2);
            context.strokeStyle = colors[`run${index}`];
            context.stroke();
        }
        context.fillStyle = colors.spilled;
        for (const [event, , failure] of memoryHistory.steps)
            if (failure) context.fillRect(x(event) - 2, 0, 4, baseline);
        context.fillStyle = colors.text;
        context.fillRect(x(memoryHistory.steps[step][0]) - 1, 0, 2, baseline);
    }
}
