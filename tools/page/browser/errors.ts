// Where two models differ: each tensor's error along the run, and the inputs that show it.
import { data, type Input, isCoarser, type Real, type TensorError, text } from "./data";
import { type Content, html, link, muted, onKeys, replace, section, svg, table } from "./dom";
import type { Explorer } from "./explorer";
import { counted, rounded, whole } from "./format";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [1200, 250, 84, 16, 26, 26];
const MOST_DECADES = 14;

/** Some of a coarser model's tensors are not measured. */
const errors = data.errors.filter((error) => !isCoarser || !Number.isNaN(Number(error[4]?.[0])));

const heightOf = ([, , , share, decibels]: TensorError): number =>
  isCoarser ? 10 ** (-Number(decibels?.[0]) / 20) : share === "NaN" ? Infinity : Number(share);

function describe([, elements, differing, share, decibels]: TensorError): string {
  if (decibels) {
    const [all, own] = decibels.map((snr) => `${rounded(Number(snr))} dB`);
    return `signal to noise ${all}; from its own node alone ${own}`;
  }
  const size = Number.isFinite(share)
    ? `${rounded(Number(share))} × the tolerance`
    : "not finite, or of another type";
  return `largest error ${size}; ${whole(differing)} of ${counted(elements, "element")} outside it`;
}

class Plot {
  readonly element = svg("svg", {
    class: "plot",
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    tabindex: 0,
    role: "slider",
    "aria-label": "The error of each tensor, in the order of the run",
  });
  readonly caption = html("p", { class: "caption" });

  private readonly heights = errors.map(heightOf);
  private readonly cursor = svg("circle", { class: "cursor", r: 5.5 });
  /** Powers of ten. Zero lies a step below the least, and infinity one above the most. */
  private readonly least: number;
  private readonly most: number;
  private index = 0;

  constructor(private readonly explorer: Explorer) {
    const powers = this.heights.map(Math.log10).filter(Number.isFinite);
    this.most = Math.ceil(
      Math.min(
        powers.reduce((a, b) => Math.max(a, b), isCoarser ? -2 : 0),
        9,
      ),
    );
    this.least = Math.floor(
      Math.max(
        powers.reduce((a, b) => Math.min(a, b), this.most - 3),
        this.most - MOST_DECADES,
      ),
    );
    const divergence = errors.findIndex(([name]) => text(name) === data.verdict?.first_divergence);
    this.drawAxes(divergence);
    this.drawPoints(divergence);
    this.element.append(this.cursor);
    this.point(
      divergence >= 0
        ? divergence
        : this.heights.indexOf(this.heights.reduce((a, b) => Math.max(a, b))),
    );
    this.listen();
  }

  private x(index: number): number {
    return LEFT + ((index + 0.5) / errors.length) * (WIDTH - LEFT - RIGHT);
  }

  private y(height: number): number {
    const within = Math.min(Math.max(Math.log10(height), this.least), this.most);
    const power = height === 0 ? this.least - 1 : height === Infinity ? this.most + 1 : within;
    return TOP + ((this.most + 1 - power) / (this.most - this.least + 2)) * (HEIGHT - TOP - BOTTOM);
  }

  private drawAxes(divergence: number): void {
    const rule = (height: number, label: string, style = "grid") =>
      this.element.append(
        svg("path", { class: style, d: `M${LEFT} ${this.y(height)}H${WIDTH - RIGHT}` }),
        svg("text", { x: LEFT - 8, y: this.y(height) + 4, "text-anchor": "end" }, label),
      );
    rule(0, "equal");
    if (this.heights.includes(Infinity)) rule(Infinity, "infinite");
    for (let power = this.least; power <= this.most; power++) {
      if (power === 0 && !isCoarser) rule(1, "tolerance", "limit");
      else if (this.most - this.least < 8 || power % 2 === 0)
        rule(10 ** power, isCoarser ? `${-20 * power} dB` : `1e${power}`);
    }
    const order = `${counted(errors.length, "tensor")}, in the order of the run →`;
    this.element.append(svg("text", { x: LEFT, y: HEIGHT - 6 }, order));
    if (divergence < 0) return;
    const x = this.x(divergence);
    this.element.append(
      svg("path", { class: "limit", d: `M${x} ${TOP - 6}V${HEIGHT - BOTTOM}` }),
      svg(
        "text",
        { class: "removed", x, y: 13, "text-anchor": x > WIDTH / 2 ? "end" : "start" },
        "first divergence",
      ),
    );
  }

  /** A path for each colour, with a dot for each pixel that has a tensor. */
  private drawPoints(divergence: number): void {
    const dots = {
      within: new Set<string>(),
      passing: new Set<string>(),
      outside: new Set<string>(),
    };
    const matters = (i: number) => i >= divergence && data.verdict?.verdict !== "passed";
    this.heights.forEach((height, i) => {
      const isOutside = isCoarser ? height === Infinity : height > 1;
      const style = !isOutside ? "within" : matters(i) ? "outside" : "passing";
      dots[style].add(`M${Math.round(this.x(i))} ${Math.round(this.y(height))}h0`);
    });
    for (const [style, places] of Object.entries(dots))
      this.element.append(svg("path", { class: `dots ${style}`, d: [...places].join("") }));
    const note = "Amber tensors differ, but what follows agrees again, as when a name is reused.";
    if (dots.passing.size)
      this.element.append(
        svg("text", { x: WIDTH - RIGHT, y: HEIGHT - 6, "text-anchor": "end" }, note),
      );
  }

  private point(index: number): void {
    this.index = Math.min(Math.max(index, 0), errors.length - 1);
    const error = errors[this.index];
    this.cursor.setAttribute("cx", `${this.x(this.index)}`);
    this.cursor.setAttribute("cy", `${this.y(this.heights[this.index])}`);
    this.element.setAttribute("aria-valuetext", `${text(error[0])}: ${describe(error)}`);
    replace(
      this.caption,
      link(text(error[0]), () => this.visit()),
      muted(` ${describe(error)}`),
    );
  }

  private visit(): void {
    this.explorer.visit(this.explorer.find(text(errors[this.index][0])));
  }

  private listen(): void {
    this.element.addEventListener("pointermove", ({ clientX }) => {
      const { x, width } = this.element.getBoundingClientRect();
      const share = (((clientX - x) / width) * WIDTH - LEFT) / (WIDTH - LEFT - RIGHT);
      this.point(Math.floor(share * errors.length));
    });
    this.element.addEventListener("click", () => this.visit());
    const leap = Math.ceil(errors.length / 20);
    onKeys(this.element, {
      ArrowRight: () => this.point(this.index + 1),
      ArrowLeft: () => this.point(this.index - 1),
      "Shift+ArrowRight": () => this.point(this.index + leap),
      "Shift+ArrowLeft": () => this.point(this.index - leap),
      Home: () => this.point(0),
      End: () => this.point(errors.length),
      Enter: () => this.visit(),
    });
  }
}

function rowOf({ name, type, count, elements, range }: Input): Content[] {
  const shown = (x: Real) => (typeof x === "number" && !Number.isInteger(x) ? rounded(x) : `${x}`);
  const values = [...elements.map(shown), ...(count > elements.length ? ["…"] : [])];
  const extremes = range[0] === "NaN" ? "" : range.map(shown).join(" to ");
  return [name, html("code", {}, type), extremes, html("code", {}, values.join(", "))];
}

export function differences(explorer: Explorer): HTMLElement | null {
  const plot = errors.length ? new Plot(explorer) : null;
  const inputs = data.counterexample.map(rowOf);
  if (!plot && !inputs.length) return null;
  const counterexample = html(
    "div",
    { id: "counterexample" },
    html("h3", {}, "Counterexample"),
    html(
      "p",
      {},
      muted(
        "The check fails on these inputs. ",
        html("code", {}, "--counterexample FILE.npz"),
        " saves them whole.",
      ),
    ),
    table(["Input", "Type", "Range", "Elements"], inputs, 12),
  );
  return section(
    "errors",
    "Errors",
    plot?.element,
    plot?.caption,
    inputs.length > 0 && counterexample,
  );
}
