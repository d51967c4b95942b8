// The graphs side by side and in step, with the search and the panel of details.
import { data, Likeness, sides } from "./data";
import { describeControls, describeGroup, describeNode } from "./details";
import { button, type Content, html, link, muted, onKeys, replace, section } from "./dom";
import { fold, Group, type Item, itemsOf } from "./fold";
import { counted, whole } from "./format";
import { GraphNode, nodesOfModel } from "./graph";
import { fitAlike, View } from "./view";

const MOST_MATCHES_LISTED = 100;

/** A node, and which of the models it is in. */
type Place = [node: GraphNode, side: number];

const keyOf = (item: Item) => (item instanceof Group ? `/${item.path}` : item.key);

export class Explorer {
  readonly element: HTMLElement;
  /** By side, in order. */
  readonly nodes = data.models.map((model) => nodesOfModel(model.graph));
  historyOf = (_node: GraphNode, _side: number): Content[] => [];

  private readonly views: View[] = [];
  private readonly indexes: Map<string, Item>[] = [];
  private readonly panel = html("aside", { id: "details", tabindex: 0, "aria-label": "Details" });
  private readonly status = html("span", { class: "muted", role: "status" });
  private readonly query = html("input", {
    type: "search",
    placeholder: "Search names and ops",
    "aria-label": "Search names and ops",
  });
  private matches: Place[] = [];
  private match = -1;
  private change = -1;

  constructor() {
    this.nodes.forEach((nodes, side) => {
      const root = fold(nodes, this.views[0]?.root);
      const view = new View(
        root,
        side ? "added" : "removed",
        sides[side],
        data.models[side].file ?? "",
      );
      this.views.push(view);
      view.onSelect = (item) => this.follow(item, side);
      view.onToggle = (group) => {
        const twin = this.twinOf(group, side);
        if (twin instanceof Group) this.views[1 - side].setOpen(twin, group.isOpen);
      };
    });
    this.query.addEventListener("input", () => this.search());
    onKeys(this.query, { Enter: () => this.nextMatch(1), "Shift+Enter": () => this.nextMatch(-1) });
    replace(this.panel, ...describeControls());
    const next = sides.length > 1 && button(() => this.nextChange(), {}, "Next change");
    this.element = section(
      "graph",
      "Graph",
      html("div", { class: "tools" }, this.query, next, this.status),
      html("div", { class: "panes" }, ...this.views.map((view) => view.element), this.panel),
    );
  }

  /** Once it is in the document. */
  start(): void {
    fitAlike(this.views, 0.8);
  }

  focusSearch(): void {
    this.element.scrollIntoView();
    this.query.select();
  }

  /** The node of that name, or the one that gives that tensor. */
  find(name: string): Place | null {
    for (const [side, nodes] of this.nodes.entries()) {
      const node =
        nodes.find((n) => n.outputs.some((t) => t.name === name)) ??
        nodes.find((n) => n.name === name);
      if (node) return [node, side];
    }
    return null;
  }

  /** For other parts of the page. */
  visit(place: Place | null): void {
    if (!place) return;
    this.element.scrollIntoView();
    this.select(...place);
    this.views[place[1]].element.querySelector("svg")?.focus({ preventScroll: true });
  }

  linkTo(name: string): Content {
    const place = this.find(name);
    return place ? link(name, () => this.visit(place)) : name;
  }

  select(node: GraphNode, side: number): void {
    this.views[side].reveal(node);
    this.follow(node, side);
  }

  /** Those of the first model, and then what the second adds. */
  nextChange(): void {
    const changes = this.places(
      (n, side) => n.likeness <= (side ? Likeness.Unmatched : Likeness.Altered),
    );
    this.change = (this.change + 1) % (changes.length || 1);
    this.status.textContent = changes.length
      ? `change ${whole(this.change + 1)} of ${whole(changes.length)}`
      : "no node has changed";
    if (changes.length) this.select(...changes[this.change]);
  }

  private places(test: (node: GraphNode, side: number) => boolean): Place[] {
    return this.nodes.flatMap((nodes, side) =>
      nodes.filter((node) => test(node, side)).map((node): Place => [node, side]),
    );
  }

  private twinOf(item: Item, side: number): Item | undefined {
    const other = this.views[1 - side];
    if (!other || (item instanceof Group && !item.path)) return undefined;
    this.indexes[side] ??= new Map(itemsOf(other.root).map((each) => [keyOf(each), each]));
    return this.indexes[side].get(keyOf(item));
  }

  /** The other side shows the twin, or that of the nearest node that has one. */
  private follow(item: Item, side: number): void {
    const twin = this.twinOf(item, side);
    const other = this.views[1 - side];
    let near = twin;
    for (
      let i = 1;
      other && item instanceof GraphNode && !near && i < this.nodes[side].length;
      i++
    ) {
      const neighbours = [item.rank + i, item.rank - i].map((rank) => this.nodes[side][rank]);
      near = neighbours.map((node) => node && this.twinOf(node, side)).find(Boolean);
    }
    if (near) other.reveal(near);
    other?.mark(twin ?? null);
    const contents =
      item instanceof Group
        ? describeGroup(item, this.views[side].root)
        : describeNode(
            item,
            side,
            twin instanceof GraphNode ? twin : null,
            (node) => this.visit([node, side]),
            this.historyOf(item, side),
          );
    replace(this.panel, ...contents);
    this.panel.scrollTop = 0;
  }

  /** Each word must be in the op, the name or the name of a result. Twins count once. */
  private search(): void {
    const words = this.query.value.toLowerCase().split(/\s+/).filter(Boolean);
    this.match = -1;
    this.matches = this.places((node, side) => {
      if (!words.length || (side && node.likeness !== Likeness.Unmatched)) return false;
      const all = [node.op, node.name, ...node.outputs.map(({ name }) => name)]
        .join(" ")
        .toLowerCase();
      return words.every((word) => all.includes(word));
    });
    const isExact = ([node]: Place) => Number(node.name === this.query.value.trim());
    this.matches.sort((a, b) => isExact(b) - isExact(a));
    this.status.textContent = words.length ? counted(this.matches.length, "match", "es") : "";
    const entries = this.matches.slice(0, MOST_MATCHES_LISTED).map(([node, side]) =>
      html(
        "li",
        {},
        link(node.name, () => this.visit([node, side])),
        muted(node.op),
      ),
    );
    replace(this.panel, ...(words.length ? [html("ul", {}, ...entries)] : describeControls()));
  }

  private nextMatch(by: number): void {
    const count = this.matches.length;
    if (!count) return;
    this.match = (Math.max(this.match, by < 0 ? 0 : -1) + by + count) % count;
    this.status.textContent = `match ${whole(this.match + 1)} of ${whole(count)}`;
    this.select(...this.matches[this.match]);
  }
}
