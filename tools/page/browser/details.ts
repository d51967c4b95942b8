// What the panel beside the graph says of a node or a group.
import { data, Likeness, Role, sides } from "./data";
import { breakable, type Content, html, link, muted } from "./dom";
import { type Group, nodesOf } from "./fold";
import { bytesText, counted, countText, percent, whole } from "./format";
import type { GraphNode, Tensor } from "./graph";

const MOST_LISTED = 24;

function list(title: string, entries: Content[][]): Content[] {
  const items = entries.slice(0, MOST_LISTED).map((entry) => html("li", {}, ...entry));
  const more =
    entries.length > MOST_LISTED &&
    html("li", {}, muted(`${whole(entries.length - MOST_LISTED)} more`));
  return entries.length ? [html("h4", {}, title), html("ul", {}, ...items, more)] : [];
}

const pair = (name: string, value: string): Content[] => [
  muted(name),
  html("span", { class: "value" }, value),
];

function changeText(node: GraphNode, side: number): string {
  const isOpt = data.command === "opt";
  return {
    [Likeness.Unmatched]: isOpt
      ? ["Removed", "Added"][side]
      : `Only in the ${sides[side].toLowerCase()} model`,
    [Likeness.Altered]: "Its attributes or constants differ",
    [Likeness.Rewired]: "The same, but it reads other tensors",
    [Likeness.Alike]: "",
  }[node.likeness];
}

function differencesOf(twin: GraphNode | null, node: GraphNode): string[] {
  const facts = ({ op, attrs, inputs }: GraphNode) => [
    op,
    ...attrs,
    ...inputs.flatMap(({ role, type }, i) => (role === Role.Constant ? `input ${i}: ${type}` : [])),
  ];
  const own = new Set(facts(node));
  return twin ? facts(twin).filter((fact) => !own.has(fact)) : [];
}

function costOf({ cost }: GraphNode): Content[][] {
  if (!cost) return [];
  const [multiplyAdds, parameters, liveBytes, isUncounted] = cost;
  return [
    pair("multiply-adds", isUncounted && !multiplyAdds ? "?" : countText(multiplyAdds)),
    pair("parameters", countText(parameters)),
    pair("live activations", bytesText(liveBytes)),
  ];
}

/** `go` selects a neighbour. `history` links to the patches that touched the node. */
export function describeNode(
  node: GraphNode,
  side: number,
  twin: GraphNode | null,
  go: (node: GraphNode) => void,
  history: Content[],
): Content[] {
  const type = (tensor: Tensor) =>
    html("code", {}, tensor.role === Role.Constant ? `constant ${tensor.type}` : tensor.type);
  const inputs = node.inputs.map((tensor, i) => {
    const gives = (source: GraphNode) => source.outputs.some(({ name }) => name === tensor.name);
    const source = i < MOST_LISTED && node.sources.find(gives);
    return [source ? link(tensor.name, () => go(source)) : breakable(tensor.name), type(tensor)];
  });
  const links = (nodes: GraphNode[]) =>
    [...new Set(nodes)].map((n) => [link(n.label, () => go(n)), muted(n.op)]);
  const change = changeText(node, side);
  return [
    html("h3", {}, node.op),
    html("p", { class: "name" }, breakable(node.name)),
    change && html("p", { class: "change" }, change),
    ...list(
      "Patches",
      history.map((entry) => [entry]),
    ),
    ...list("Inputs", inputs),
    ...list(
      "Outputs",
      node.outputs.map((tensor) => [breakable(tensor.name), type(tensor)]),
    ),
    ...list(
      "Attributes",
      node.attrs.map((attr) => [html("code", {}, attr)]),
    ),
    ...list(
      `Instead, ${data.command === "opt" ? "" : "in the "}${sides[1 - side]?.toLowerCase()}`,
      differencesOf(twin, node).map((line) => [html("code", {}, line)]),
    ),
    ...list("Cost", costOf(node)),
    ...list("Waits for", links(node.awaited)),
    ...list("Read by", links(node.readers)),
  ];
}

export function describeGroup(group: Group, root: Group): Content[] {
  const counts = new Map<string, number>();
  for (const { op } of nodesOf(group)) counts.set(op, (counts.get(op) ?? 0) + 1);
  const ops = [...counts].sort((a, b) => b[1] - a[1]).map(([op, count]) => pair(op, whole(count)));
  const repeats = group.repeats > 1 ? `, in ${whole(group.repeats)} blocks with the same ops` : "";
  return [
    html("h3", {}, group.label),
    group.path && html("p", { class: "name" }, group.path),
    html("p", {}, counted(group.size, "node"), repeats),
    ...list("Cost", [
      pair("share of the multiply-adds", percent(group.multiplyAdds / (root.multiplyAdds || 1))),
      pair("parameters", countText(group.parameters)),
    ]),
    ...list("Ops", ops),
  ];
}

/** While nothing is selected. */
export function describeControls(): Content[] {
  const isOpt = data.command === "opt";
  const swatch = (style: string, meaning: string) => [
    html("span", {}, html("i", { class: `swatch ${style}` }), meaning),
  ];
  const key = (keys: string, meaning: string) => [muted(meaning), html("kbd", {}, keys)];
  const changes = [
    swatch("removed", isOpt ? "− removed" : "− only in the first"),
    swatch("added", isOpt ? "+ added" : "+ only in the second"),
    swatch("altered", "~ other attributes or constants"),
  ];
  return [
    html(
      "p",
      {},
      "Click a group to unfold it, and a node for its types, attributes and cost. Drag to move; pinch or Ctrl and the wheel to zoom.",
    ),
    ...list("Marks", [
      ...(sides.length > 1 ? changes : []),
      swatch("share", "share of the multiply-adds"),
    ]),
    ...list("Keys", [
      key("/", "search"),
      key("↓ ↑", "next, previous"),
      key("→ ←", "unfold, fold"),
      key("Shift ↓ ↑ → ←", "move"),
      key("+ − 0", "zoom, fit"),
      ...(sides.length > 1 ? [key("c", "next change")] : []),
      ...(data.patches.length ? [key("n p", "next, previous patch")] : []),
    ]),
  ];
}
