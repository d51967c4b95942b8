// The verdict, and the table of before and after.
import { data, type Figure, isCoarser, type Model, sides, type Verdict } from "./data";
import { type Content, html, link, muted, replace, table } from "./dom";
import type { Explorer } from "./explorer";
import { bytesText, counted, countText, percent, rounded, whole } from "./format";
import type { Patches } from "./patches";

const [OPS_SHOWN, LONGEST_FIGURE] = [6, 48];

const sentence = (text: string) => text.replace(/^./, (first) => first.toUpperCase());

function claimOf(v: Verdict): string {
  if (v.verdict !== "passed") return v.reason ?? "";
  if (!v.samples)
    return v.proved ? "Proved equal." : "They agree wherever they differ in structure.";
  const sets = `${counted(v.samples, "set")} of inputs${v.sizes ? `, at ${v.sizes}` : ""}`;
  return `${v.proved ? "Proved equal, and the" : "The"} outputs agree on ${sets}.`;
}

const proofs = (proved: number, bounded = 0) =>
  `${whole(proved)} proved${bounded ? ` (${whole(bounded)} at the sizes tried)` : ""}`;

function groundsOf(v: Verdict, explorer: Explorer, patches: Patches | null): Content[][] {
  const lines: Content[][] = [];
  const { fault, basis } = v;
  if (data.signature)
    lines.push([`This is the signature ${data.signature}. No other has a worse verdict.`]);
  if (fault)
    lines.push([
      link(`Patch ${fault.patch}`, () => patches?.visit(fault.patch)),
      ` is at fault: ${fault.pass}/${fault.rule} at ${fault.node}.`,
    ]);
  if (v.first_divergence)
    lines.push(["The first tensor to differ is ", explorer.linkTo(v.first_divergence), "."]);
  if (v.checked !== undefined) {
    const proved = v.proved_patches ?? 0;
    lines.push([
      `${counted(v.checked, "patch", "es")} passed alone: ${proofs(proved, v.bounded_proofs)}, ${whole(v.checked - proved)} only sampled.`,
    ]);
  }
  for (const [reason, count] of Object.entries(v.unchecked ?? {}))
    lines.push([`${whole(count)} could not be checked so: ${reason}.`]);
  if (basis && v.verdict !== "failed")
    lines.push([
      `The models have ${counted(basis.same_nodes, "node")} in common. Of the windows where they differ: `,
      `${proofs(basis.proved_windows, basis.bounded_proofs)}, ${whole(basis.sampled_windows)} only sampled, `,
      `${whole(basis.unchecked_windows)} left to the runs.`,
    ]);
  if (basis?.doubt && v.verdict !== "failed") lines.push([sentence(basis.doubt)]);
  if (v.verdict === "passed" && v.largest_error !== null)
    lines.push([`The largest error is ${rounded(100 * v.largest_error, 2)}% of the tolerance.`]);
  if (isCoarser)
    lines.push(["The second model has a lower precision, and the tolerance allows for that."]);
  if (v.runtimes) lines.push([`Run by ${v.runtimes.join(" and by ")}.`]);
  if (v.warning) lines.push([html("strong", { class: "altered" }, "Warning: "), v.warning]);
  return lines;
}

function verdictBox(v: Verdict, explorer: Explorer, patches: Patches | null): HTMLElement {
  const grounds = groundsOf(v, explorer, patches).map((line) => html("p", {}, ...line));
  const claim = sentence(claimOf(v));
  return html(
    "div",
    { id: "verdict", class: v.verdict },
    html("h1", {}, v.verdict),
    html("div", {}, html("p", { class: "claim" }, claim), ...grounds),
  );
}

/** Of two numbers, or two multiples of the same sizes. */
function changeOf(before: Figure, after: Figure): Content {
  const [a, b] = [before, after].map((figure) => /^(\d+)((?: \* \w+)*)$/.exec(`${figure}`));
  if (before === after || !a || !b || a[2] !== b[2]) return "";
  const share = Number(b[1]) / Number(a[1]) - 1;
  if (!(Math.abs(share) >= 0.001)) return "";
  return muted(share === Infinity ? "new" : `${share < 0 ? "−" : "+"}${percent(Math.abs(share))}`);
}

/** A long expression opens on a click. */
function figureCell(figure: Figure, shown: string): HTMLElement {
  const cell = html("span", { title: `${figure}` }, shown);
  const start = `${shown.slice(0, shown.lastIndexOf(" ", LONGEST_FIGURE))} `;
  if (shown.length > LONGEST_FIGURE + 16)
    replace(
      cell,
      start,
      link("…", () => replace(cell, shown)),
    );
  return cell;
}

function rowOf(label: string, figures: Figure[], format: (figure: Figure) => string): Content[] {
  const [before, after] = figures;
  const cells = figures.map((figure, side) =>
    side && typeof figure === "string" && figure === before && figure.length > 24
      ? muted("the\u00a0same")
      : figureCell(figure, format(figure)),
  );
  return [label, ...cells, ...(figures.length > 1 ? [changeOf(before, after)] : [])];
}

function tables(): HTMLElement {
  const exact = (count: Figure) => whole(Number(count));
  const headings = [...sides, ...(sides.length > 1 ? ["Change"] : [])];
  const total = (label: string, of: (model: Model) => Figure, format: typeof exact) =>
    rowOf(label, data.models.map(of), format);
  const totals = [
    total("Ops", (m) => m.nodes, exact),
    total("Constants", (m) => m.constants, exact),
    total("Weights", (m) => m.weight_bytes, bytesText),
    total("Parameters", (m) => m.parameters, countText),
    total("Multiply-adds", (m) => m.multiply_adds, countText),
    total("Peak activations", (m) => m.peak_activation_bytes, bytesText),
  ];
  if (data.models.some((m) => m.uncounted_nodes))
    totals.push(total("Nodes of unknown cost, left out", (m) => m.uncounted_nodes, exact));

  const counts = data.models.map((model) => new Map(Object.entries(model.ops)));
  const countsOf = (op: string) => counts.map((each) => each.get(op) ?? 0);
  const gap = (op: string) => Math.abs(countsOf(op)[0] - (countsOf(op)[1] ?? 0));
  const ops = [...new Set(counts.flatMap((each) => [...each.keys()]))].sort(
    (a, b) => gap(b) - gap(a),
  );
  const byOp = table(
    ["Op", ...headings],
    ops.map((op) => rowOf(op, countsOf(op), exact)),
    OPS_SHOWN,
  );
  return html("div", { class: "columns" }, table(["In all", ...headings], totals), byOp);
}

export function summary(explorer: Explorer, patches: Patches | null): HTMLElement {
  const verdict = data.verdict && verdictBox(data.verdict, explorer, patches);
  return html("section", { id: "summary", "aria-label": "Summary" }, verdict, tables());
}
