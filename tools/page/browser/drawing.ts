// What nodes, groups and edges look like.
import type { Size } from "dagre";
import { Likeness, Role } from "./data";
import { svg } from "./dom";
import { Group, type Item, multiplyAddsOf, nodesOf } from "./fold";
import { abridged, counted, percent, whole } from "./format";
import { type Box, type Edge, HEADER } from "./layout";

const HEIGHT = 42;
const PADDING = 11;

/** The two looks of a node that only one side has. */
export type Side = "removed" | "added";
const SIGNS = { removed: "−", added: "+", altered: "~" };

/** A piece of a line, and its class. */
type Span = [text: string, style: string];

export function changeOf(item: Item, side: Side): keyof typeof SIGNS | null {
  if (item instanceof Group) return item.size > 0 && item.unmatched >= item.size ? side : null;
  if (item.likeness === Likeness.Unmatched) return side;
  return item.likeness === Likeness.Altered ? "altered" : null;
}

/** Frames within frames alternate. */
const shadeOf = (item: Item): string =>
  item.parent && shadeOf(item.parent) === "even" ? "odd" : "even";

const shortType = (type: string) =>
  abridged(
    type.replace(/^(u?)int|^(f)loat/, (_, u, f) => f ?? (u || "i")),
    38,
  );

export class Painter {
  private readonly ruler = document.createElement("canvas").getContext("2d");
  private readonly font = getComputedStyle(document.body).fontFamily;

  constructor(
    private readonly root: Group,
    private readonly side: Side,
  ) {}

  /** Of a node, or of a group that is closed. */
  sizeOf(item: Item): Size {
    const widths = this.linesOf(item).map((spans, i) => {
      if (this.ruler) this.ruler.font = `${i ? "11px" : "600 12.5px"} ${this.font}`;
      return this.ruler?.measureText(spans.map(([text]) => text).join("")).width ?? 0;
    });
    return { width: Math.ceil(Math.max(...widths, 40)) + 2 * PADDING, height: HEIGHT };
  }

  item(item: Item, { x, y, width, height }: Box): SVGGElement {
    const isGroup = item instanceof Group;
    const isOpen = isGroup && item.isOpen;
    const kind = isGroup ? (isOpen ? "frame" : "group") : item.isBoundary ? "boundary" : "node";
    const lines = this.linesOf(item).map((spans, i) =>
      svg(
        "text",
        { x: PADDING, y: i ? 33 : isOpen ? HEADER - 11 : 17.5, class: i ? "second" : "first" },
        ...spans.map(([text, style]) => svg("tspan", { class: style }, text)),
      ),
    );
    const name = isGroup ? item.path || item.label : item.name;
    const share = isOpen ? 0 : this.shareOf(item);
    const rx = kind === "boundary" ? 14 : 6;
    return svg(
      "g",
      {
        class: `item ${kind} ${isOpen ? shadeOf(item) : (changeOf(item, this.side) ?? "")}`,
        transform: `translate(${x} ${y})`,
        role: "treeitem",
        "aria-label": isGroup ? name : `${item.op} ${name}`,
        ...(isGroup && { "aria-expanded": `${isOpen}` }),
      },
      kind === "group" && svg("rect", { class: "behind", x: 3, y: 3, width, height, rx }),
      svg("rect", { class: "box", width, height, rx }, svg("title", {}, name)),
      share > 0 &&
        svg("rect", {
          class: "share",
          x: 6,
          y: height - 4,
          height: 2.5,
          width: 2 + share * (width - 14),
        }),
      ...lines.slice(0, isOpen ? 1 : 2),
    );
  }

  edge({ points, isUpward, isRouted }: Edge): SVGPathElement {
    const steps = points.slice(1).map(({ x, y }, i) => {
      const middle = (points[i].y + y) / 2;
      return `C${points[i].x} ${middle} ${x} ${middle} ${x} ${y}`;
    });
    const tip = points[isUpward ? 0 : points.length - 1];
    const back = isUpward ? 4.5 : -4.5;
    const arrow = `M${tip.x - 3} ${tip.y + back}L${tip.x} ${tip.y}l3 ${back}`;
    const d = `M${points[0].x} ${points[0].y}${steps.join("")}${arrow}`;
    return svg("path", { class: isRouted ? "edge" : "edge far", d });
  }

  private shareOf(item: Item): number {
    return multiplyAddsOf(item) / (this.root.multiplyAdds || 1);
  }

  private linesOf(item: Item): Span[][] {
    if (item instanceof Group) {
      const first: Span[] = [
        [item.isOpen ? "▾ " : "▸ ", "muted"],
        [abridged(item.label, 45), ""],
      ];
      const second: Span[] = [[counted(item.size || nodesOf(item).length, "node"), "muted"]];
      if (item.repeats > 1) first.push([` ×${whole(item.repeats)}`, "accent"]);
      if (this.shareOf(item) > 0) second.push([` · ${percent(this.shareOf(item))}`, "muted"]);
      if (item.unmatched)
        second.push([`\u2002${SIGNS[this.side]}${whole(item.unmatched)}`, this.side]);
      if (item.altered) second.push([`\u2002${SIGNS.altered}${whole(item.altered)}`, "altered"]);
      return [first, second];
    }
    const change = changeOf(item, this.side);
    const tensor = item.outputs[0] ?? item.inputs.find(({ role }) => role === Role.Output);
    const label = item.label === item.op ? "" : abridged(item.label, 26);
    return [
      [
        [change ? `${SIGNS[change]} ` : "", change ?? ""],
        [abridged(item.op, 30), ""],
        [label && `\u2002${label}`, "name"],
      ],
      [[shortType(tensor?.type ?? ""), "muted"]],
    ];
  }
}
