// When an operator stops, the App closes its form and shows the message. This opens the form again, as it was.

const { createElement: h, useEffect } = window.React;
const { registerComponent, PluginComponentType } = window.__fop__;

/** The message can come before the App has ended the run, at which it closes whatever form is open. */
function onceTheRunHasEnded(act) {
  if (document.querySelector("[data-cy=operators-prompt-modal]")) setTimeout(() => onceTheRunHasEnded(act), 50);
  else act();
}

/** It stands below the message, so it is taken off the page when the user closes that. */
function FormReturn({ schema }) {
  const prompt = window.__foo__.usePromptOperatorInput();
  const { operator, typed } = schema.view;
  useEffect(() => () => onceTheRunHasEnded(() => prompt(operator, typed)), []);
  return h(
    window.__mui__.Typography,
    { color: "text.secondary" },
    "Done takes you back to the form, which keeps what you typed.",
  );
}

registerComponent({
  name: "FairnessFormReturn",
  type: PluginComponentType.Component,
  activator: () => true,
  component: FormReturn,
});
