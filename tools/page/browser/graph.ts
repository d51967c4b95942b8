// Nodes with their edges, in an order that keeps neighbours together.
import { Likeness, type NodeCost, type NodeRecord, Role, text } from "./data";
import type { Group } from "./fold";

const DEEPEST_SCOPE = 16;

export interface Tensor {
  name: string;
  type: string;
  role: Role;
}

export class GraphNode {
  readonly sources: GraphNode[] = [];
  readonly readers: GraphNode[] = [];
  /** Its control edges. They would tie all scopes together, so they count only among siblings. */
  awaited: GraphNode[] = [];
  attrs: string[] = [];
  label: string;
  likeness = Likeness.Alike;
  cost: NodeCost | null = null;
  /** The bodies that it lies in, and then the folders of its name. */
  scope: string[] = [];
  parent: Group | null = null;
  /** Its place in the order. */
  rank = -1;
  /** The length of the longest path to it. */
  depth = 0;

  constructor(
    readonly op: string,
    readonly name: string,
    readonly inputs: Tensor[],
    readonly outputs: Tensor[],
  ) {
    this.label = this.isBoundary ? name : name.slice(name.lastIndexOf("/") + 1);
  }

  get isBoundary(): boolean {
    return this.op === "input" || this.op === "output";
  }

  /** What stands in its place in the other graph has the same. */
  get key(): string {
    return this.outputs.length ? `=${this.outputs[0].name}` : `:${this.name}`;
  }
}

function tensorsOf(list: number[]): Tensor[] {
  const tensors: Tensor[] = [];
  for (let i = 0; i < list.length; i += 3)
    tensors.push({ name: text(list[i]), type: text(list[i + 1]), role: list[i + 2] });
  return tensors;
}

function decode([op, name, attrs, inputs, outputs, , likeness, cost]: NodeRecord): GraphNode {
  const node = new GraphNode(text(op), text(name), tensorsOf(inputs), tensorsOf(outputs));
  node.attrs = attrs.map(text);
  node.likeness = likeness ?? Likeness.Unmatched;
  node.cost = cost ?? null;
  return node;
}

function connect(source: GraphNode | undefined, reader: GraphNode): void {
  if (!source) return;
  reader.sources.push(source);
  source.readers.push(reader);
  reader.depth = Math.max(reader.depth, source.depth + 1);
}

type Producers = (tensor: Tensor) => GraphNode | undefined;

/** Appends a graph's nodes and those of its bodies, and returns the ones that give its outputs. */
function addGraph(all: GraphNode[], records: NodeRecord[], scope: string[], outer: Producers) {
  const nodes = records.map(decode);
  const byTensor = new Map<string, GraphNode>();
  const hasControls = records.some((record) => record[5].length > 0);
  const byName = new Map(hasControls ? nodes.map((node) => [node.name, node]) : []);
  const isWeight = (node: GraphNode) => node.op === "default";
  for (const node of nodes)
    if (!isWeight(node)) for (const tensor of node.outputs) byTensor.set(tensor.name, node);
  const producerOf: Producers = (tensor) => byTensor.get(tensor.name) ?? outer(tensor);

  nodes.forEach((node, i) => {
    if (isWeight(node)) return;
    const [, , , , , controls, , , ...bodies] = records[i];
    const folders = node.isBoundary ? [] : node.name.split("/").slice(0, -1).filter(Boolean);
    node.scope = scope.concat(folders.slice(0, DEEPEST_SCOPE), bodies.length ? [node.label] : []);
    for (const tensor of node.inputs) connect(producerOf(tensor), node);
    node.awaited = controls.flatMap((name) => byName.get(text(name)) ?? []);
    bodies.forEach((body, k) => {
      const inner = [...node.scope, bodies.length > 1 ? `body ${k + 1}` : "body"];
      for (const result of addGraph(all, body, inner, producerOf)) connect(result, node);
    });
    all.push(node);
  });
  return nodes.filter((node) => node.outputs.some((tensor) => tensor.role === Role.Output));
}

/** Depth first from the ends, the longest path first: a weight's nodes come just before their use. */
function sorted(nodes: GraphNode[]): GraphNode[] {
  const order: GraphNode[] = [];
  const [UNSEEN, OPEN] = [-1, -2];
  for (const end of nodes.filter((node) => !node.readers.length).concat(nodes)) {
    for (const stack = [end]; stack.length; ) {
      const node = stack[stack.length - 1];
      if (node.rank === UNSEEN) {
        node.rank = OPEN;
        const unseen = node.sources.filter((source) => source.rank === UNSEEN).reverse();
        for (const source of unseen.sort((a, b) => a.depth - b.depth)) stack.push(source);
      } else {
        if (node.rank === OPEN) node.rank = order.push(node) - 1;
        stack.pop();
      }
    }
  }
  return order;
}

/** A node whose name has no folders joins the scope that its neighbours share, if most have one. */
function adoptStrays(nodes: GraphNode[]): void {
  if (nodes.filter((node) => node.scope.length).length < nodes.length / 2) return;
  for (const node of nodes) {
    if (node.scope.length || node.isBoundary || node.readers.some((n) => n.isBoundary)) continue;
    const [first, ...others] = node.sources.concat(node.readers).filter((n) => n.scope.length);
    const end = first?.scope.findIndex((name, i) => others.some((n) => n.scope[i] !== name));
    if (first) node.scope = end < 0 ? first.scope : first.scope.slice(0, end);
  }
}

export function nodesOfModel(records: NodeRecord[]): GraphNode[] {
  const all: GraphNode[] = [];
  for (const result of addGraph(all, records, [], () => undefined)) {
    for (const tensor of result.outputs.filter(({ role }) => role === Role.Output)) {
      all.push(new GraphNode("output", tensor.name, [tensor], []));
      connect(result, all[all.length - 1]);
    }
  }
  const order = sorted(all);
  adoptStrays(order);
  return order;
}

/** What a patch's window reads from outside becomes its inputs. A constant shows in its reader. */
export function nodesOfWindow(window: NodeRecord[]): GraphNode[] {
  const read = new Set(window.flatMap((record) => tensorsOf(record[3]).map(({ name }) => name)));
  const records = window.filter(
    ([op, , , , outputs]) => text(op) !== "constant" || !read.has(text(outputs[0])),
  );
  const all: GraphNode[] = [];
  const inputs = new Map<string, GraphNode>();
  addGraph(all, records, [], (tensor) => {
    if (!inputs.has(tensor.name) && tensor.role !== Role.Constant) {
      all.push(new GraphNode("input", tensor.name, [], [tensor]));
      inputs.set(tensor.name, all[all.length - 1]);
    }
    return inputs.get(tensor.name);
  });
  for (const node of all) node.scope = [];
  return sorted(all);
}
