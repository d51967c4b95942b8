// Making elements. A string becomes a text node and is never parsed, so a model's names stay text.

export type Content = Node | string | false | null | undefined;
type Attributes = Record<string, string | number>;

function fill<E extends Element>(element: E, attributes: Attributes, contents: Content[]): E {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  for (const content of contents) if (content) element.append(content);
  return element;
}

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...contents: Content[]
): HTMLElementTagNameMap[Tag] {
  return fill(document.createElement(tag), attributes, contents);
}

export function svg<Tag extends keyof SVGElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...contents: Content[]
): SVGElementTagNameMap[Tag] {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, contents);
}

export function replace(element: Element, ...contents: Content[]): void {
  element.replaceChildren();
  fill(element, {}, contents);
}

export function button(action: () => void, attributes: Attributes, ...contents: Content[]) {
  const element = html("button", { type: "button", ...attributes }, ...contents);
  element.addEventListener("click", action);
  return element;
}

/** A line may end after each slash. */
export const breakable = (name: string) =>
  html("span", {}, ...name.split(/(?<=\/)/).flatMap((part, i) => [i > 0 && html("wbr"), part]));

export const link = (label: string, action: () => void) =>
  button(action, { class: "link", "aria-label": label }, breakable(label));

export const muted = (...contents: Content[]) => html("span", { class: "muted" }, ...contents);

export function section(id: string, title: string, ...contents: Content[]): HTMLElement {
  return html("section", { id }, html("h2", { tabindex: -1 }, title), ...contents);
}

/** A row's first cell is its heading. Rows past `shown` wait behind a button. */
export function table(headings: string[], rows: Content[][], shown = rows.length): HTMLElement {
  const lines = (some: Content[][]) =>
    some.map(([first, ...rest]) =>
      html("tr", {}, html("th", { scope: "row" }, first), ...rest.map((c) => html("td", {}, c))),
    );
  const head = html("tr", {}, ...headings.map((heading) => html("th", { scope: "col" }, heading)));
  const body = html("tbody", {}, ...lines(rows.slice(0, shown)));
  const more = link(`${rows.length - shown} more`, () => {
    body.append(...lines(rows.slice(shown)));
    more.remove();
  });
  const whole = html("table", {}, html("thead", {}, head), body);
  return html("div", { class: "table" }, whole, rows.length > shown && more);
}

/** Handles the keys that `actions` has, unless they are the browser's or are being typed. */
export function onKeys(
  element: HTMLElement | SVGElement,
  actions: Record<string, () => void>,
): void {
  (element as HTMLElement).addEventListener("keydown", (event) => {
    const isTyped = event.target instanceof HTMLInputElement && event.target !== element;
    const action = (event.shiftKey && actions[`Shift+${event.key}`]) || actions[event.key];
    if (!action || isTyped || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  });
}
