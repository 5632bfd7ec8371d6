// With no dataset open, the App shows no panel. This bar then leads to the forms that load one.

import { NEW_DATASET_FORMS } from "./start.js";

const { createElement: h, useEffect, useState } = window.React;
const { executeOperator, Operator, OperatorConfig, registerOperator } = window.__foo__;
const PLUGIN = "@community/fairness";

// The bar is outside the App's own tree, so it takes the theme from the App's CSS variables.
const BAR = {
  position: "fixed",
  inset: "auto 0 0 0",
  zIndex: 1000,
  display: "flex",
  flexWrap: "wrap",
  justifyContent: "center",
  alignItems: "center",
  gap: 10,
  padding: 20,
  color: "var(--fo-palette-text-primary)",
  background: "var(--fo-palette-background-header)",
  borderTop: "2px solid var(--fo-palette-primary-main)",
};
const BUTTON = {
  padding: "6px 12px",
  border: 0,
  borderRadius: 4,
  font: "inherit",
  color: "white",
  background: "#c24e00",
  cursor: "pointer",
};

/** Only code inside the App's tree can open a form, and an operator's hooks run there. */
class OpenForm extends Operator {
  get config() {
    return new OperatorConfig({ name: "open_form", label: "Open a form", unlisted: true });
  }

  useHooks() {
    return { prompt: window.__foo__.usePromptOperatorInput() };
  }

  async execute({ hooks, params }) {
    hooks.prompt(`${PLUGIN}/${params.operator}`, params.params);
  }
}

const hasDataset = () => window.location.pathname.includes("/datasets/");

function Welcome() {
  const [hidden, setHidden] = useState(hasDataset);
  useEffect(() => {
    const follow = () => setHidden(hasDataset());
    document.addEventListener("page-change", follow);
    return () => document.removeEventListener("page-change", follow);
  }, []);
  if (hidden) return null;
  const button = ([operator, label]) =>
    h(
      "button",
      { key: operator, style: BUTTON, onClick: () => executeOperator(`${PLUGIN}/open_form`, { operator }) },
      label,
    );
  return h(
    "div",
    { "data-cy": "welcome", role: "region", "aria-label": "Fairness", style: BAR },
    h("span", null, "To audit a model's fairness, load labelled photos:"),
    NEW_DATASET_FORMS.map(button),
  );
}

registerOperator(OpenForm, PLUGIN);
window.ReactDOM.createRoot(document.body.appendChild(document.createElement("div"))).render(h(Welcome));
