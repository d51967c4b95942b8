// Numbers and names, for people.
import type { Figure, WeighedFigure } from "./data";

export const whole = (count: number): string => count.toLocaleString("en-US");

export const counted = (count: number, noun: string, ending = "s"): string =>
  `${whole(count)} ${noun}${count === 1 ? "" : ending}`;

export const rounded = (x: number, digits = 3): string => `${Number(x.toPrecision(digits))}`;

function shortCount(count: number): string {
  const power = count < 1e4 ? 0 : Math.floor(Math.log10(count) / 3);
  return power ? `${(count / 1000 ** power).toFixed(2)}\u00a0${"kMGTPE"[power - 1]}` : `${count}`;
}

function shortSize(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 3);
  const unit = ["B", "KiB", "MiB", "GiB"][power];
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)}\u00a0${unit}`;
}

/** Each term's leading number goes through `shorten`, as in "4.09 G·batch". */
function figureText(given: Figure | WeighedFigure, shorten: (x: number) => string): string {
  const figure = Array.isArray(given) ? given[0] : given;
  if (figure === null) return "?";
  const exact = `${figure}`;
  let depth = exact.startsWith("max(") ? -1 : 0;
  const shortened = exact.replace(/[()]|(?<=^|\(|[-+,] )\d+/g, (token) => {
    depth += token === "(" ? 1 : token === ")" ? -1 : 0;
    return depth === 0 && /\d/.test(token) ? shorten(Number(token)) : token;
  });
  const squared = shortened.replace(/(?<=^|[ (])(\w+) \* \1\b/g, "$1²");
  return squared.replace(/ \* /g, "\u202f·\u202f");
}

export const countText = (figure: Figure | WeighedFigure) => figureText(figure, shortCount);
export const bytesText = (figure: Figure | WeighedFigure) => figureText(figure, shortSize);

export const weightOf = (figure: WeighedFigure): number =>
  Array.isArray(figure) ? figure[1] : (figure ?? 0);

export const percent = (share: number): string =>
  share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;

/** Keeps both ends, where names differ most. */
export function abridged(name: string, most: number): string {
  const half = Math.floor((most - 1) / 2);
  return name.length <= most ? name : `${name.slice(0, half)}…${name.slice(-half)}`;
}
