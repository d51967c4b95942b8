// Multiply-adds, parameters and activation memory, by op and by node.
import { data, type NodeCost, sides } from "./data";
import { button, html, link, muted, replace, section, table } from "./dom";
import type { Explorer } from "./explorer";
import { multiplyAddsOf } from "./fold";
import { abridged, bytesText, countText, weightOf, whole } from "./format";

const [ROWS_SHOWN, MOST_NODES] = [10, 500];
const HEADINGS = ["Multiply-adds", "Parameters", "Activations"];

function tablesOf(explorer: Explorer, side: number): HTMLElement[] {
  const ops = Object.entries(data.models[side].cost_by_op).map(([op, cost]) => [
    op,
    whole(cost.nodes),
    countText(cost.multiply_adds),
    countText(cost.parameters),
    bytesText(cost.peak_activation_bytes),
  ]);
  const nodes = explorer.nodes[side]
    .filter(({ cost }) => cost && (weightOf(cost[0]) > 0 || cost[1] > 0))
    .sort(
      (a, b) => multiplyAddsOf(b) - multiplyAddsOf(a) || (b.cost?.[1] ?? 0) - (a.cost?.[1] ?? 0),
    )
    .slice(0, MOST_NODES)
    .map((node) => {
      const [multiplyAdds, parameters, liveBytes] = node.cost as NodeCost;
      const name = link(abridged(node.name, 56), () => explorer.visit([node, side]));
      return [name, node.op, countText(multiplyAdds), countText(parameters), bytesText(liveBytes)];
    });
  return [
    table(["Op", "Nodes", ...HEADINGS], ops, ROWS_SHOWN),
    ...(nodes.length ? [table(["Node", "Op", ...HEADINGS], nodes, ROWS_SHOWN)] : []),
  ];
}

export function cost(explorer: Explorer): HTMLElement {
  const tables = html("div", { class: "stack" });
  const choices = sides.map((name, side) => button(() => show(side), {}, name));
  const show = (side: number) => {
    for (const [i, choice] of choices.entries())
      choice.setAttribute("aria-pressed", `${i === side}`);
    replace(tables, ...tablesOf(explorer, side));
  };
  show(sides.length - 1);
  const isDynamic = data.models.some((model) => typeof model.multiply_adds === "string");
  const note = muted(
    "Activations are all that is live while a node runs.",
    isDynamic &&
      ` For the order and the shares, each dynamic size is taken as ${data.typical_size}.`,
  );
  const tools = html("div", { class: "tools" }, ...(sides.length > 1 ? choices : []), note);
  return section("cost", "Cost", tools, tables);
}
