// Each open group is laid out by itself, and is one box to the group around it. So the work follows
// what is in sight, and not the size of the graph.
import { graphlib, layout, type Point, type Size } from "dagre";
import { Group, type Item, nodesOf } from "./fold";

export const HEADER = 30;
const MARGIN = 14;
const PORT = 7;
/** dagre adds a node for each layer that an edge passes. Edges past this budget are not routed. */
const MOST_LAYERS_PASSED = 250;
/** Nor are those from a group to many others, as of a mask that every layer reads. */
const MOST_ROUTED_READERS = 2;

export type Box = Point & Size;

export interface Edge {
  /** From the top down. */
  points: Point[];
  isUpward: boolean;
  isRouted: boolean;
  ends: (Item | undefined)[];
}

/** Places are from its top left corner. */
export interface Level extends Size {
  boxes: Map<Item, Box>;
  /** Where edges from outside the group enter, and where they leave. */
  ports: Box[];
  edges: Edge[];
}

/** Between indices of children. The two indices after those are the ports. */
type Link = [from: number, to: number];

function linksOf(group: Group): Link[] {
  const places = new Map(group.children.map((child, i) => [child, i]));
  const [entry, exit] = [places.size, places.size + 1];
  const placeOf = (node: Item, outside: number): number => {
    let item: Item | null = node;
    while (item && item.parent !== group) item = item.parent;
    return item ? (places.get(item) ?? outside) : outside;
  };
  const links = new Map<number, Link>();
  const add = (from: number, to: number) =>
    from !== to && links.set(from * (exit + 1) + to, [from, to]);
  group.children.forEach((child, i) => {
    if (!(child instanceof Group))
      for (const awaited of child.awaited) add(places.get(awaited) ?? i, i);
    for (const node of nodesOf(child)) {
      for (const source of node.sources) add(placeOf(source, entry), i);
      if (group.parent && node.readers.some((reader) => placeOf(reader, exit) === exit))
        add(i, exit);
    }
  });
  return [...links.values()];
}

/** The short ones, and for each child at least one each way. Others pass behind the boxes. */
function linksToRoute(children: Item[], links: Link[]): Link[] {
  const entry = children.length;
  const span = ([from, to]: Link) => Math.abs(to - from);
  const [sources, readers] = [0, 1].map(() => new Array<number>(entry + 2).fill(0));
  const isInner = ([from, to]: Link) => from < entry && to < entry;
  let budget = MOST_LAYERS_PASSED;
  const inner = links
    .filter(isInner)
    .sort((a, b) => span(a) - span(b))
    .filter(([from, to]) => {
      const joinsGroups = children[from] instanceof Group && children[to] instanceof Group;
      const isCostly = budget < 0 || (joinsGroups && readers[from] >= MOST_ROUTED_READERS);
      if (isCostly && readers[from] && sources[to]) return false;
      budget -= span([from, to]) - 1;
      readers[from]++;
      sources[to]++;
      return true;
    });
  const holds = ([from, to]: Link) => (from === entry ? !sources[to] : !readers[from]);
  return [...inner, ...links.filter((link) => !isInner(link) && holds(link))];
}

/** Goes straight through each layer, and bends only between them. */
function route(ends: Box[], inner: Point[], layerHeights: Map<number, number>): Point[] {
  const [top, bottom] = ends;
  const half = (point: Point) => (layerHeights.get(point.y) ?? 0) / 2;
  const beside = (box: Box, towards: Point) =>
    box.x + Math.max(-0.3 * box.width, Math.min((towards.x - box.x) / 4, 0.3 * box.width));
  const passes = inner.filter(half);
  const [start, end] = [
    beside(top, passes[0] ?? bottom),
    beside(bottom, passes[passes.length - 1] ?? top),
  ];
  return [
    { x: start, y: top.y + top.height / 2 },
    { x: start, y: top.y + half(top) },
    ...passes.flatMap((p) => [-1, 1].map((side) => ({ x: p.x, y: p.y + side * half(p) }))),
    { x: end, y: bottom.y - half(bottom) },
    { x: end, y: bottom.y - bottom.height / 2 },
  ];
}

export class Layouts {
  private readonly levels = new Map<Group, Level>();

  constructor(private readonly closedSize: (item: Item) => Size) {}

  /** After the group has opened or closed. */
  forget(group: Group | null): void {
    for (let outer = group; outer; outer = outer.parent) this.levels.delete(outer);
  }

  of(group: Group): Level {
    const level = this.levels.get(group) ?? this.layOut(group);
    this.levels.set(group, level);
    return level;
  }

  /** From the top left corner of the whole graph. */
  boxOf(item: Item): Box {
    if (!item.parent) return { x: 0, y: 0, ...this.sizeOf(item) };
    const outer = this.boxOf(item.parent);
    const box = this.of(item.parent).boxes.get(item) ?? outer;
    return { ...box, x: outer.x + box.x, y: outer.y + box.y };
  }

  private sizeOf(item: Item): Size {
    const { width, height } =
      item instanceof Group && item.isOpen ? this.of(item) : this.closedSize(item);
    return { width, height };
  }

  private layOut(group: Group): Level {
    const { children } = group;
    const entry = children.length;
    const links = linksOf(group);
    const routed = linksToRoute(children, links);
    const ports = [entry, entry + 1].filter((port) => routed.some((link) => link.includes(port)));

    const graph = new graphlib.Graph();
    graph.setGraph({ nodesep: 16, ranksep: 24, edgesep: 10 });
    for (const [i, child] of children.entries()) graph.setNode(`${i}`, this.sizeOf(child));
    for (const port of ports) graph.setNode(`${port}`, { width: PORT, height: PORT });
    for (const [from, to] of routed) graph.setEdge(`${from}`, `${to}`, {});
    if (children.length) layout(graph);

    // dagre's own width leaves out the edges.
    const bends = routed.flatMap(([from, to]) =>
      graph.edge(`${from}`, `${to}`).points.map(({ x }) => x),
    );
    const size = children.length ? graph.graph() : { width: 0, height: 0 };
    const [left, right] = [Math.min(0, ...bends), Math.max(size.width, ...bends)];
    const width = Math.max(
      right - left + 2 * MARGIN,
      group.parent ? this.closedSize(group).width : 0,
    );
    const origin = { x: (width - left - right) / 2, y: group.parent ? HEADER : MARGIN };
    const moved = <P extends Point>(p: P): P => ({ ...p, x: origin.x + p.x, y: origin.y + p.y });
    const centred = (i: number) => moved(graph.node(`${i}`));
    const cornered = (b: Box) => ({ ...b, x: b.x - b.width / 2, y: b.y - b.height / 2 });
    const layerHeights = new Map<number, number>();
    for (const { y, height } of [...children.keys(), ...ports].map(centred))
      layerHeights.set(y, Math.max(height, layerHeights.get(y) ?? 0));

    const isPlaced = (end: number) => end < entry || ports.includes(end);
    const edges = links
      .filter((link) => link.every(isPlaced))
      .map((link) => {
        const isRouted = routed.includes(link);
        const ends = link.map(centred);
        const inner = isRouted
          ? graph.edge(`${link[0]}`, `${link[1]}`).points.slice(1, -1).map(moved)
          : [];
        const isUpward = ends[0].y > ends[1].y;
        const points = isUpward
          ? route(ends.reverse(), inner.reverse(), layerHeights)
          : route(ends, inner, layerHeights);
        return { points, isUpward, isRouted, ends: link.map((i) => children[i]) };
      });
    return {
      width,
      height: origin.y + size.height + MARGIN,
      boxes: new Map(children.map((child, i) => [child, cornered(centred(i))])),
      ports: ports.map(centred),
      edges,
    };
  }
}
