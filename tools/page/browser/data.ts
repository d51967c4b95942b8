// What ../page.c and ../nodes.c write.

/** An index into `strings`. */
type Text = number;
/** JSON has no infinity, so that comes as a word which `Number` reads. */
export type Real = number | string;
/** A number, an expression of the sizes, or unknown. */
export type Figure = number | string | null;
/** An expression comes with its value at the typical size. */
export type WeighedFigure = number | [string, number] | null;

export enum Role {
  Computed,
  Constant,
  Output,
}

/** As tn_likeness. */
export enum Likeness {
  Unmatched,
  Altered,
  Rewired,
  Alike,
}

export type NodeCost = [
  multiplyAdds: WeighedFigure,
  parameters: number,
  liveBytes: WeighedFigure,
  isUncounted: number,
];

/** A list of tensors has a name, a type and a role for each. A patch's nodes end after `controls`. */
export type NodeRecord = [
  op: Text,
  name: Text,
  attrs: Text[],
  inputs: number[],
  outputs: number[],
  controls: Text[],
  likeness?: Likeness,
  cost?: NodeCost | null,
  ...bodies: NodeRecord[][],
];

export type Patch = [
  number: number,
  pass: Text,
  rule: Text,
  node: Text,
  doubt: Text,
  removed: NodeRecord[],
  added: NodeRecord[],
  isBounded: number,
];

export type TensorError = [
  name: Text,
  elements: number,
  differing: number,
  shareOfTolerance: Real,
  decibels?: [accumulated: Real, own: Real],
];

export interface Cost {
  multiply_adds: Figure;
  parameters: number;
  peak_activation_bytes: Figure;
}

export interface Model extends Cost {
  file?: string;
  nodes: number;
  constants: number;
  weight_bytes: number;
  uncounted_nodes: number;
  ops: Record<string, number>;
  cost_by_op: Record<string, Cost & { nodes: number }>;
  graph: NodeRecord[];
}

/** The keys of the command's JSON. */
export interface Verdict {
  verdict: "passed" | "failed" | "unverified";
  proved: boolean;
  reason: string | null;
  warning: string | null;
  first_divergence: string | null;
  samples: number;
  largest_error: number | null;
  sizes: string | null;
  runtimes?: string[];
  basis?: {
    same_nodes: number;
    proved_windows: number;
    bounded_proofs: number;
    sampled_windows: number;
    unchecked_windows: number;
    doubt: string | null;
  };
  checked?: number;
  bounded_proofs?: number;
  proved_patches?: number;
  unchecked?: Record<string, number>;
  fault?: { patch: number; pass: string; rule: string; node: string; difference: string };
}

export interface Input {
  name: string;
  type: string;
  count: number;
  elements: Real[];
  range: [Real, Real];
}

interface Data {
  command: "opt" | "verify" | "draw";
  version: string;
  typical_size: number;
  strings: string[];
  models: Model[];
  verdict?: Verdict;
  patches: Patch[];
  errors: TensorError[];
  counterexample: Input[];
  signature?: string;
  focus?: string | null;
}

export const data: Data = JSON.parse(document.getElementById("data")?.textContent ?? "");

export const text = (index: Text): string => data.strings[index];

/** The second model has a lower precision, so the measure of an error is noise. */
export const isCoarser = data.errors.some((error) => error[4]);

/** What each model is called. */
export const sides =
  data.models.length === 1
    ? ["Model"]
    : data.command === "opt"
      ? ["Before", "After"]
      : ["First", "Second"];
