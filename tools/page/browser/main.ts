// Puts the page together.
import { cost } from "./cost";
import { data } from "./data";
import { button, html, muted, onKeys, replace } from "./dom";
import { differences } from "./errors";
import { Explorer } from "./explorer";
import { Patches } from "./patches";
import { summary } from "./summary";

/** Buttons, since a link to "#id" would lead out of a notebook's frame. */
function navigation(sections: HTMLElement[]): HTMLElement {
  const entries = sections.map((section) => {
    const heading = section.querySelector("h2");
    const go = () => {
      heading?.focus({ preventScroll: true });
      section.scrollIntoView();
    };
    return button(go, {}, heading?.textContent ?? "Summary");
  });
  return html("nav", {}, ...entries);
}

function themeSwitch(): HTMLElement {
  const preference = matchMedia("(prefers-color-scheme: dark)");
  const { classList } = document.documentElement;
  classList.toggle("dark", preference.matches);
  preference.addEventListener("change", () => classList.toggle("dark", preference.matches));
  return button(
    () => classList.toggle("dark"),
    { "aria-label": "Light or dark", title: "Light or dark" },
    "◐",
  );
}

const explorer = new Explorer();
const patches = data.patches.length ? new Patches(explorer) : null;
const [graph, errors] = [explorer.element, differences(explorer)];
const sections = [
  summary(explorer, patches),
  ...(data.command === "verify" ? [errors, graph] : [graph, patches?.element, errors]),
  cost(explorer),
].filter((section): section is HTMLElement => !!section);

const files = data.models
  .flatMap(({ file }) => file ?? [])
  .join(data.command === "opt" ? " → " : ", ");
document.title = `${data.verdict ? `${data.verdict.verdict}: ` : ""}tenon ${data.command} ${files}`;
replace(
  document.body,
  html(
    "header",
    {},
    html("strong", {}, `tenon ${data.command}`),
    muted(files),
    navigation(sections),
    themeSwitch(),
  ),
  html("main", {}, ...sections),
  html("footer", {}, muted(`tenon ${data.version}`)),
);
explorer.start();
patches?.start();

const divergence = data.verdict?.first_divergence && explorer.find(data.verdict.first_divergence);
if (divergence) explorer.select(...divergence);
if (data.focus) explorer.visit(explorer.find(data.focus));

function stepPatch(by: number): void {
  patches?.step(by);
  patches?.element.scrollIntoView({ block: "nearest" });
}

onKeys(document.documentElement, {
  "/": () => explorer.focusSearch(),
  c: () => explorer.nextChange(),
  n: () => stepPatch(1),
  p: () => stepPatch(-1),
});
