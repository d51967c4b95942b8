// A folded graph that can be moved, zoomed, unfolded and selected in, by pointer and by keyboard.
import { button, html, onKeys, replace, svg } from "./dom";
import { Painter, type Side } from "./drawing";
import { Group, type Item, itemsOf } from "./fold";
import { HEADER, Layouts } from "./layout";

const [LEAST_SCALE, MOST_SCALE, LEGIBLE_SCALE] = [0.03, 3, 0.8];
const [ZOOM_STEP, PAN_STEP, LONGEST_CLICK] = [1.25, 80, 4];

let itemsDrawn = 0;

export class View {
  readonly element: HTMLElement;
  selected: Item | null = null;
  /** These hear of what the user does, and not of calls. */
  onSelect = (_: Item): void => {};
  onToggle = (_: Group): void => {};

  private readonly canvas: SVGSVGElement;
  private readonly scene = svg("g");
  private readonly painter: Painter;
  private readonly layouts = new Layouts((item) => this.painter.sizeOf(item));
  private readonly drawn = new Map<Item, SVGGElement>();
  private readonly drawnEdges = new Map<SVGPathElement, (Item | undefined)[]>();
  private x = 0;
  private y = 0;
  private scale = 1;

  constructor(
    readonly root: Group,
    side: Side,
    title: string,
    subtitle = "",
  ) {
    this.painter = new Painter(root, side);
    this.canvas = svg("svg", { tabindex: 0, role: "tree", "aria-label": title }, this.scene);
    const tool = (label: string, name: string, action: () => void) =>
      button(action, { "aria-label": name, title: name }, label);
    const bar = html(
      "header",
      {},
      html("h3", {}, title),
      html("span", { class: "muted" }, subtitle),
      tool("−", "Zoom out", () => this.zoom(1 / ZOOM_STEP)),
      tool("+", "Zoom in", () => this.zoom(ZOOM_STEP)),
      tool("Fit", "Fit", () => this.fit()),
    );
    this.element = html("div", { class: "view" }, bar, this.canvas);
    this.draw();
    this.listenToPointer();
    this.listenToKeys();
  }

  /** The view must be in the document. */
  scaleToFit(): number {
    const { width, height } = this.layouts.of(this.root);
    const room = this.canvas.getBoundingClientRect();
    return Math.max(Math.min(1, room.width / width, room.height / height), LEAST_SCALE);
  }

  /** Shows all, or else the top. */
  fit(scale = this.scaleToFit()): void {
    const { width, height } = this.layouts.of(this.root);
    const room = this.canvas.getBoundingClientRect();
    this.move(
      (room.width - width * scale) / 2,
      Math.max(0, (room.height - height * scale) / 2),
      scale,
    );
  }

  /** Unfolds what lies around the item, selects it, and brings it to the middle. */
  reveal(item: Item): void {
    for (let group = item.parent; group; group = group.parent) {
      if (!group.isOpen) this.layouts.forget(group);
      group.isOpen = true;
    }
    const wasHidden = !this.drawn.has(item);
    if (wasHidden) this.draw();
    this.mark(item);
    this.bringIntoSight(item, wasHidden);
  }

  /** The middle of its top edge stays where it is. */
  setOpen(group: Group, isOpen: boolean): void {
    const before = this.layouts.boxOf(group);
    group.isOpen = isOpen;
    this.layouts.forget(group);
    this.draw();
    const after = this.layouts.boxOf(group);
    const shift = before.x + before.width / 2 - after.x - after.width / 2;
    this.move(this.x + shift * this.scale, this.y + (before.y - after.y) * this.scale);
    this.mark(group);
    this.bringIntoSight(group, false);
  }

  mark(item: Item | null): void {
    this.selected = item;
    for (const [each, element] of this.drawn)
      element.setAttribute("aria-selected", `${each === item}`);
    for (const [path, ends] of this.drawnEdges)
      path.classList.toggle("lit", !!item && ends.includes(item));
    this.canvas.setAttribute("aria-activedescendant", (item && this.drawn.get(item)?.id) ?? "");
  }

  private draw(): void {
    this.drawn.clear();
    this.drawnEdges.clear();
    replace(this.scene, this.drawLevel(this.root));
  }

  private drawLevel(group: Group): SVGGElement {
    const { boxes, edges, ports } = this.layouts.of(group);
    const level = svg("g", { role: "group" });
    for (const edge of edges)
      this.drawnEdges.set(level.appendChild(this.painter.edge(edge)), edge.ends);
    for (const { x, y, width } of ports)
      level.append(svg("circle", { class: "port", cx: x, cy: y, r: width / 2 }));
    for (const [item, box] of boxes) {
      const element = level.appendChild(this.painter.item(item, box));
      element.id = `item-${itemsDrawn++}`;
      this.drawn.set(item, element);
      if (item instanceof Group && item.isOpen) element.append(this.drawLevel(item));
    }
    return level;
  }

  private move(x: number, y: number, scale = this.scale): void {
    [this.x, this.y, this.scale] = [x, y, scale];
    this.scene.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  }

  /** Around a point of the window; by default the view's middle. */
  private zoom(factor: number, at?: MouseEvent): void {
    const room = this.canvas.getBoundingClientRect();
    const [x, y] = at
      ? [at.clientX - room.x, at.clientY - room.y]
      : [room.width / 2, room.height / 2];
    const scale = Math.min(Math.max(this.scale * factor, LEAST_SCALE), MOST_SCALE);
    const ratio = scale / this.scale;
    this.move(x - (x - this.x) * ratio, y - (y - this.y) * ratio, scale);
  }

  /** Of a group that is too large, the start. */
  private bringIntoSight(item: Item, centres: boolean): void {
    const box = this.layouts.boxOf(item);
    const room = this.canvas.getBoundingClientRect();
    const scale = centres ? Math.max(this.scale, LEGIBLE_SCALE) : this.scale;
    const place = (offset: number, start: number, length: number, size: number) => {
      const [first, last] = [HEADER - start * scale, size - HEADER - (start + length) * scale];
      return centres && first < last ? (first + last) / 2 : Math.max(first, Math.min(offset, last));
    };
    const isWide = box.width * scale > room.width - 2 * HEADER;
    const middle = room.width / 2 - (box.x + box.width / 2) * scale;
    const x = isWide ? middle : place(this.x, box.x, box.width, room.width);
    this.move(x, place(this.y, box.y, box.height, room.height), scale);
  }

  private choose(item: Item | null | undefined): void {
    if (!item || item === this.root) return;
    this.reveal(item);
    this.onSelect(item);
  }

  private toggle(group: Group): void {
    this.setOpen(group, !group.isOpen);
    this.onSelect(group);
    this.onToggle(group);
  }

  /** An open group closes by its heading. */
  private click(event: MouseEvent): void {
    const element = (event.target as Element).closest(".item");
    const [item] = [...this.drawn].find(([, drawn]) => drawn === element) ?? [];
    const depth = event.clientY - (element?.getBoundingClientRect().y ?? 0);
    if (!(item instanceof Group)) this.choose(item);
    else if (!item.isOpen || depth < HEADER * this.scale) this.toggle(item);
  }

  private listenToPointer(): void {
    this.canvas.addEventListener("pointerdown", (down) => {
      if (down.button !== 0 || !down.isPrimary) return;
      const [x, y] = [this.x, this.y];
      const gesture = new AbortController();
      const options = { signal: gesture.signal };
      let isDrag = false;
      const follow = (event: PointerEvent) => {
        const [dx, dy] = [event.clientX - down.clientX, event.clientY - down.clientY];
        isDrag ||= Math.hypot(dx, dy) > LONGEST_CLICK;
        if (isDrag) this.move(x + dx, y + dy);
      };
      this.canvas.setPointerCapture(down.pointerId);
      this.canvas.addEventListener("pointermove", follow, options);
      this.canvas.addEventListener("pointerup", () => isDrag || this.click(down), options);
      this.canvas.addEventListener("lostpointercapture", () => gesture.abort(), options);
    });
    // The wheel scrolls the page until the view has the focus. A pinch comes with Ctrl.
    this.canvas.addEventListener(
      "wheel",
      (event) => {
        const zooms = event.ctrlKey || event.metaKey;
        if (!zooms && document.activeElement !== this.canvas) return;
        event.preventDefault();
        if (zooms) this.zoom(Math.exp(-Math.max(-40, Math.min(event.deltaY, 40)) / 150), event);
        else this.move(this.x - event.deltaX, this.y - event.deltaY);
      },
      { passive: false },
    );
  }

  private listenToKeys(): void {
    const step = (by: number) => {
      const visible = itemsOf(this.root, (group) => group.isOpen);
      this.choose(visible[this.selected ? visible.indexOf(this.selected) + by : 1]);
    };
    const group = () => (this.selected instanceof Group ? this.selected : null);
    const toggle = () => {
      if (this.selected instanceof Group) this.toggle(this.selected);
    };
    const pan = (x: number, y: number) => () =>
      this.move(this.x + x * PAN_STEP, this.y + y * PAN_STEP);
    onKeys(this.canvas, {
      ArrowDown: () => step(1),
      ArrowUp: () => step(-1),
      ArrowRight: () => (group()?.isOpen ? step(1) : toggle()),
      ArrowLeft: () => (group()?.isOpen ? toggle() : this.choose(this.selected?.parent)),
      Enter: toggle,
      " ": toggle,
      "Shift+ArrowDown": pan(0, -1),
      "Shift+ArrowUp": pan(0, 1),
      "Shift+ArrowRight": pan(-1, 0),
      "Shift+ArrowLeft": pan(1, 0),
      "+": () => this.zoom(ZOOM_STEP),
      "=": () => this.zoom(ZOOM_STEP),
      "-": () => this.zoom(1 / ZOOM_STEP),
      0: () => this.fit(),
      Escape: () => this.canvas.blur(),
    });
  }
}

/** At one scale. */
export function fitAlike(views: View[], leastScale: number): void {
  const shown = views.filter((view) => view.root.children.length);
  const scale = Math.max(Math.min(...shown.map((view) => view.scaleToFit())), leastScale);
  for (const view of shown) view.fit(scale);
}
