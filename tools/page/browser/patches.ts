// The patches by rule, one at a time: its window before and after, and how it was checked.
import { data, type NodeRecord, type Patch, Role, text } from "./data";
import { button, type Content, html, link, muted, replace, section } from "./dom";
import type { Side } from "./drawing";
import type { Explorer } from "./explorer";
import { fold } from "./fold";
import { abridged, counted, whole } from "./format";
import { type GraphNode, nodesOfWindow } from "./graph";
import { fitAlike, View } from "./view";

const MOST_LINES = 12;

type Check = [word: "proved" | "sampled" | "unchecked" | "wrong", explanation: string];

const ruleOf = ([, pass, rule]: Patch) =>
  pass === rule ? text(pass) : `${text(pass)}/${text(rule)}`;

function checkOf([number, , , , doubt, , , isBounded]: Patch): Check {
  const { fault, checked, unchecked } = data.verdict ?? {};
  if (number === fault?.patch) return ["wrong", `It changes the results: ${fault.difference}`];
  if (checked === undefined) return ["unchecked", "Patches were not checked one by one."];
  if (!text(doubt))
    return [
      "proved",
      `Both sides are equal over the real numbers${isBounded ? " at the sizes tried" : ""}, up to the rounding of folded constants.`,
    ];
  if (unchecked?.[text(doubt)])
    return [
      "unchecked",
      `It is among those that only the check of the whole model covers: ${text(doubt)}.`,
    ];
  return ["sampled", `Both sides agree on drawn inputs. It is not proved: ${text(doubt)}.`];
}

function lineOf(node: GraphNode): string {
  const short = (name: string) => abridged(name.slice(name.lastIndexOf("/") + 1), 32);
  const results = node.outputs.map(({ name }) => short(name)).join(", ");
  if (node.op === "constant") return `${results} = ${node.outputs[0].type}`;
  const operands = node.inputs.map((t) =>
    t.role === Role.Constant ? `{${t.type}}` : short(t.name),
  );
  return `${results} = ${node.op}(${[...operands, ...node.attrs].join(", ")})`;
}

function windowOf(records: NodeRecord[], side: Side, title: string) {
  const nodes = nodesOfWindow(records);
  const own = nodes.filter((node) => !node.isBoundary);
  const view = new View(fold(nodes), side, title, counted(own.length, "node"));
  const lines = own.slice(0, MOST_LINES).map(lineOf);
  if (own.length > MOST_LINES) lines.push(`… ${whole(own.length - MOST_LINES)} more`);
  const nothing =
    side === "added"
      ? "Nothing is added. Any readers now take a tensor that was there."
      : "Nothing is removed.";
  if (own.length) view.element.append(html("pre", { tabindex: 0 }, lines.join("\n")));
  else view.element.lastChild?.replaceWith(html("p", { class: "nothing" }, nothing));
  return view;
}

export class Patches {
  readonly element: HTMLElement;

  private readonly rules = new Map<Patch[], HTMLButtonElement>();
  private readonly position = html("span", { role: "status" });
  private readonly current = html("div", { id: "patch" });
  private chosen = data.patches;
  private index = 0;

  constructor(private readonly explorer: Explorer) {
    const byRule = new Map<string, Patch[]>();
    for (const patch of data.patches)
      if (!byRule.get(ruleOf(patch))?.push(patch)) byRule.set(ruleOf(patch), [patch]);
    const lists = [...byRule].sort((a, b) => b[1].length - a[1].length);
    for (const [name, patches] of [["All rules", data.patches] as const, ...lists])
      this.rules.set(patches, this.ruleButton(name, patches));
    const tools = html(
      "div",
      { class: "tools" },
      button(() => this.step(-1), {}, "Previous"),
      button(() => this.step(1), {}, "Next"),
      this.position,
    );
    const rules = html(
      "div",
      { id: "rules", role: "group", "aria-label": "Rules" },
      ...this.rules.values(),
    );
    this.element = section(
      "patches",
      "Patches",
      html("div", { class: "split" }, rules, html("div", {}, tools, this.current)),
    );
    explorer.historyOf = (node, side) => this.historyOf(node, side);
  }

  /** Once it is in the document. The first patches seldom do more than clear up. */
  start(): void {
    const computes = (nodes: NodeRecord[]) =>
      nodes.filter(([op]) => text(op) !== "constant").length;
    const telling = data.patches.find((patch) => computes(patch[5]) > 1 && computes(patch[6]) > 0);
    this.showNumber(data.verdict?.fault?.patch ?? telling?.[0]);
  }

  step(by: number): void {
    this.show(this.chosen, (this.index + by + this.chosen.length) % this.chosen.length);
  }

  visit(number: number): void {
    this.showNumber(number);
    this.element.querySelector("h2")?.focus();
    this.element.scrollIntoView();
  }

  private showNumber(number?: number): void {
    this.show(
      data.patches,
      Math.max(
        data.patches.findIndex((patch) => patch[0] === number),
        0,
      ),
    );
  }

  /** The patches that removed a node of the first model, or made one of the second. */
  private historyOf(node: GraphNode, side: number): Content[] {
    const isNode = ([op, name]: NodeRecord) => text(name) === node.name && text(op) === node.op;
    return data.patches
      .filter((patch) => patch[side ? 6 : 5].some(isNode))
      .map((patch) => link(`${patch[0]}: ${ruleOf(patch)}`, () => this.visit(patch[0])));
  }

  private ruleButton(name: string, patches: Patch[]): HTMLButtonElement {
    const counts = new Map<string, number>();
    for (const [word] of patches.map(checkOf)) counts.set(word, (counts.get(word) ?? 0) + 1);
    const tally = [...counts].map(([word, count]) =>
      html("span", { class: word }, `${whole(count)} ${word}`),
    );
    return button(
      () => this.show(patches, 0),
      {},
      html("span", {}, name),
      html("small", {}, ...tally),
    );
  }

  private show(patches: Patch[], index: number): void {
    [this.chosen, this.index] = [patches, index];
    for (const [each, element] of this.rules)
      element.setAttribute("aria-pressed", `${each === patches}`);
    const patch = patches[index];
    const [number, , , node, , removed, added] = patch;
    const [word, explanation] = checkOf(patch);
    const views = [windowOf(removed, "removed", "Before"), windowOf(added, "added", "After")];
    this.position.textContent = `${whole(index + 1)} of ${whole(patches.length)}`;
    replace(
      this.current,
      html(
        "h3",
        {},
        `Patch ${number}: ${ruleOf(patch)} `,
        muted("at "),
        this.explorer.linkTo(text(node)),
      ),
      html("p", {}, html("span", { class: `badge ${word}` }, word), " ", explanation),
      html("div", { class: "panes" }, ...views.map((view) => view.element)),
    );
    fitAlike(views, 0.6);
  }
}
