// Folds a graph into a tree whose every level is small enough to read: by the scopes in the names,
// then by repeated runs, and what is still too long, where few tensors cross.
import { Likeness } from "./data";
import { abridged, weightOf } from "./format";
import { GraphNode } from "./graph";

const MOST_CHILDREN = 32;
const MOST_ENDS = 5;
const FEWEST_TO_SEARCH = 13;
const LONGEST_PERIOD = 400;
const PARTS = 12;

export type Item = Group | GraphNode;

export class Group {
  parent: Group | null = null;
  isOpen = false;
  /** Equal for groups that have the same ops in the same order. */
  readonly signature: number;
  /** That of its last node. */
  readonly rank: number;
  size = 0;
  unmatched = 0;
  altered = 0;
  multiplyAdds = 0;
  parameters = 0;

  /** A scope's `path` is the same in both graphs. Other groups have none. */
  constructor(
    public label: string,
    readonly children: Item[],
    readonly path = "",
    readonly repeats = 1,
  ) {
    this.rank = children[children.length - 1]?.rank ?? 0;
    this.signature = children.reduce((hash, child) => mix(hash, signatureOf(child)), 1);
    for (const child of children) {
      const isNode = child instanceof GraphNode;
      child.parent = this;
      this.size += sizeOf(child);
      this.unmatched += isNode ? Number(child.likeness === Likeness.Unmatched) : child.unmatched;
      this.altered += isNode ? Number(child.likeness === Likeness.Altered) : child.altered;
      this.parameters += isNode ? (child.cost?.[1] ?? 0) : child.parameters;
      this.multiplyAdds += multiplyAddsOf(child);
    }
  }
}

export const multiplyAddsOf = (item: Item): number =>
  item instanceof Group ? item.multiplyAdds : weightOf(item.cost?.[0] ?? 0);

/** The item and all within it, or within those of its groups that `enters` allows. */
export function itemsOf(item: Item, enters = (_: Group) => true, found: Item[] = []): Item[] {
  found.push(item);
  if (item instanceof Group && enters(item))
    for (const child of item.children) itemsOf(child, enters, found);
  return found;
}

export const nodesOf = (item: Item): GraphNode[] =>
  itemsOf(item).filter((inner): inner is GraphNode => inner instanceof GraphNode);

const mix = (hash: number, next: number) => Math.imul(hash ^ next, 0x01000193) ^ (hash >>> 15);

const opNumbers = new Map<string, number>();

function signatureOf(item: Item): number {
  if (item instanceof Group) return item.signature;
  if (!opNumbers.has(item.op)) opNumbers.set(item.op, opNumbers.size + 2);
  return opNumbers.get(item.op) ?? 0;
}

const isBoundary = (item: Item) => item instanceof GraphNode && item.isBoundary;

/** From the first named item in it to the last. */
function labelOf(items: Item[]): string {
  const end = (item: Item, isLast: boolean): string =>
    item instanceof Group && !item.path
      ? end(item.children[isLast ? item.children.length - 1 : 0], isLast)
      : abridged(item.label, 21);
  return `${end(items[0], false)} … ${end(items[items.length - 1], true)}`;
}

interface Run {
  start: number;
  period: number;
  repeats: number;
}

/**
 * Runs of blocks that have the same ops, by their starts. Where two overlap, the one that saves more
 * wins. Of the places where a run could start, it takes the one at which fewest tensors cross.
 */
function findRuns(
  items: Item[],
  crossing: (start: number) => number,
  isWorthIt: (run: Run) => boolean,
): Map<number, Run> {
  const signatures = new Int32Array(items.map(signatureOf));
  const stretches: { start: number; end: number; period: number }[] = [];
  for (let period = 1; period <= Math.min(items.length / 2, LONGEST_PERIOD); period++) {
    for (let start = 0; start + 2 * period <= items.length; ) {
      // Backwards, so that a mismatch rules out all the starts before it.
      let at = start + period - 1;
      while (at >= start && signatures[at] === signatures[at + period]) at--;
      if (at < start) {
        at = start + period;
        while (at + period < items.length && signatures[at] === signatures[at + period]) at++;
        stretches.push({ start, end: at + period, period });
      }
      start = at + 1;
    }
  }
  const isTaken = new Uint8Array(items.length);
  const runs = new Map<number, Run>();
  const saving = ({ start, end, period }: (typeof stretches)[0]) => end - start - 1.8 * period;
  for (const { start, end, period } of stretches.sort((a, b) => saving(b) - saving(a))) {
    let first = start;
    while (first < end && isTaken[first]) first++;
    let last = first;
    while (last < end && !isTaken[last]) last++;
    const run = { start: first, period, repeats: Math.floor((last - first) / period) };
    if (run.repeats < 2 || !isWorthIt(run)) continue;
    for (let at = first + 1; at + period * run.repeats <= last; at++)
      if (crossing(at) < crossing(run.start)) run.start = at;
    isTaken.fill(1, run.start, run.start + period * run.repeats);
    runs.set(run.start, run);
  }
  return runs;
}

const sizeOf = (item: Item) => (item instanceof Group ? item.size : Number(!item.isBoundary));

class Folder {
  /** By rank: how many nodes up to there have a reader after it. */
  private readonly crossings: number[];

  constructor(nodes: GraphNode[]) {
    const ending = nodes.map(() => 0);
    for (const node of nodes)
      ending[node.readers.reduce((r, n) => Math.max(r, n.rank), node.rank)]++;
    let live = 0;
    this.crossings = ending.map((count) => {
      live += 1 - count;
      return live;
    });
  }

  scope(nodes: GraphNode[], path: string[]): Group {
    const children: Item[] = [];
    const inner = new Map<string, GraphNode[]>();
    for (const node of nodes) {
      const name = node.scope[path.length];
      if (name === undefined) children.push(node);
      else if (!inner.get(name)?.push(node)) inner.set(name, [node]);
    }
    for (const [name, members] of inner) {
      const group = members.length > 1 ? this.scope(members, [...path, name]) : null;
      if (!group && members[0].name.includes(`${name}/`)) members[0].label = name;
      const only = group?.children.length === 1 ? group.children[0] : null;
      if (only instanceof Group && only.path) only.label = `${name}/${only.label}`;
      children.push(only instanceof Group && only.path ? only : (group ?? members[0]));
    }
    children.sort((a, b) => a.rank - b.rank);
    const level = this.level(children);
    const run =
      level.length === 1 && level[0] instanceof Group && level[0].repeats > 1 ? level[0] : null;
    return new Group(
      path[path.length - 1] ?? "",
      run?.children ?? level,
      path.join("/"),
      run?.repeats,
    );
  }

  /** Inputs and outputs stay in sight, in a group each if they are many. */
  private level(children: Item[]): Item[] {
    const ends = ["input", "output"].flatMap((op) => {
      const nodes = children.filter((child) => child instanceof GraphNode && child.op === op);
      return nodes.length > MOST_ENDS
        ? new Group(`${nodes.length} ${op}s`, this.split(nodes))
        : nodes;
    });
    const rest = children.filter((child) => !isBoundary(child));
    return [...this.split(this.repeats(rest)), ...ends].sort((a, b) => a.rank - b.rank);
  }

  private repeats(items: Item[]): Item[] {
    if (items.length < FEWEST_TO_SEARCH && !items.some((item) => item instanceof Group))
      return items;
    const membersOf = ({ start, period, repeats }: Run) =>
      items.slice(start, start + period * repeats);
    const runs = findRuns(items, this.crossingIn(items), (run) => {
      const members = membersOf(run);
      const groups = members.filter((item) => item instanceof Group).length;
      if (items.length >= FEWEST_TO_SEARCH) return groups > 0 || members.length >= 6;
      return groups === members.length && run.repeats > 2 && groups < items.length;
    });
    const folded: Item[] = [];
    for (let start = 0; start < items.length; ) {
      const run = runs.get(start);
      if (!run) {
        folded.push(items[start++]);
        continue;
      }
      const members = membersOf(run);
      const blocks = Array.from({ length: run.repeats }, (_, i) => {
        const block = members.slice(i * run.period, (i + 1) * run.period);
        return run.period > 1
          ? new Group(labelOf(block), this.split(this.repeats(block)))
          : block[0];
      });
      folded.push(new Group(labelOf(members), this.split(blocks), "", run.repeats));
      start += members.length;
    }
    return folded;
  }

  private crossingIn(items: Item[]): (start: number) => number {
    return (start) => (start ? this.crossings[items[start - 1].rank] : 0);
  }

  private part(items: Item[]): Item[] {
    return items.length > 1 ? [new Group(labelOf(items), this.split(items))] : items;
  }

  /** An item that is much of the whole stays in sight. */
  private split(items: Item[]): Item[] {
    if (items.length <= MOST_CHILDREN) return items;
    const total = items.reduce((sum, item) => sum + sizeOf(item), 0);
    const large = items.findIndex((item) => sizeOf(item) > total / 3);
    if (large >= 0)
      return [
        ...this.part(items.slice(0, large)),
        items[large],
        ...this.part(items.slice(large + 1)),
      ];
    const count = Math.min(PARTS, Math.ceil(items.length / (MOST_CHILDREN / 2)));
    const step = items.length / count;
    const crossing = this.crossingIn(items);
    const parts: Item[] = [];
    for (let i = 1, start = 0; i <= count; i++) {
      let end = Math.round(i * step);
      for (let at = Math.ceil((i - 0.4) * step); i < count && at < (i + 0.4) * step; at++)
        if (crossing(at) < crossing(end)) end = at;
      parts.push(...this.part(items.slice(start, end)));
      start = end;
    }
    return parts;
  }
}

/** Opens the largest groups for as long as what is in sight stays easy to take in. */
function openSome(root: Group): void {
  root.isOpen = true;
  for (;;) {
    const visible = itemsOf(root, (group) => group.isOpen);
    const closed = visible.filter((item): item is Group => item instanceof Group && !item.isOpen);
    const [largest] = closed.sort((a, b) => b.size - a.size);
    const inSight = visible.filter((item) => !isBoundary(item)).length;
    const isSmall = root.size <= MOST_CHILDREN;
    if (!largest || !(isSmall || inSight <= 4 || inSight + largest.children.length <= 16)) return;
    largest.isOpen = true;
  }
}

/** Opens just the scopes that are open in `like`. */
function openLike(root: Group, like: Group): void {
  const scopes = (group: Group) =>
    itemsOf(group).filter((i): i is Group => i instanceof Group && !!i.path);
  const states = new Map(scopes(like).map(({ path, isOpen }) => [path, isOpen]));
  for (const scope of scopes(root)) scope.isOpen = states.get(scope.path) ?? scope.isOpen;
}

export function fold(nodes: GraphNode[], like?: Group): Group {
  const root = new Folder(nodes).scope(nodes, []);
  openSome(root);
  if (like) openLike(root, like);
  return root;
}
