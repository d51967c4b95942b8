// As much of dagre as the page uses.
declare module "dagre" {
  export interface Point {
    x: number;
    y: number;
  }
  export interface Size {
    width: number;
    height: number;
  }
  export namespace graphlib {
    class Graph {
      setGraph(options: { nodesep: number; ranksep: number; edgesep: number }): void;
      setNode(id: string, size: Size): void;
      setEdge(from: string, to: string, label: object): void;
      graph(): Size;
      /** Its centre. */
      node(id: string): Point & Size;
      edge(from: string, to: string): { points: Point[] };
    }
  }
  export function layout(graph: graphlib.Graph): void;
}
