// The App loads this as a classic script. It registers its parts at once, and fetches the view's modules on first use.
(() => {
  const { createElement: h, lazy, Suspense } = window.React;
  const { registerComponent, PluginComponentType } = window.__fop__;
  const { executeOperator, Operator, OperatorConfig, registerOperator } = window.__foo__;
  const { datasetName, useSetDataset } = window.__fos__;
  const shell = new URL("shell.js", document.currentScript.src).href;
  const Shell = lazy(() => import(shell));
  // These two serve the forms, which can be used while the panel is closed.
  for (const name of ["form_return.js", "welcome.js"]) import(new URL(name, shell).href);

  registerComponent({
    name: "DisparityView",
    type: PluginComponentType.Component,
    activator: () => true,
    component: (props) => h(Suspense, { fallback: h(window.__mui__.LinearProgress) }, h(Shell, props)),
  });

  /** Opening a dataset closes every panel, and only the browser can tell when that is over. */
  class OpenWithPanel extends Operator {
    get config() {
      return new OperatorConfig({ name: "open_with_panel", label: "Open a dataset with the panel", unlisted: true });
    }

    useHooks() {
      const read =
        ({ snapshot }) =>
        () =>
          snapshot.getLoadable(datasetName).valueMaybe();
      return { open: useSetDataset(), opened: window.recoil.useRecoilCallback(read, []) };
    }

    async execute({ hooks, params }) {
      const follow = () => {
        if (hooks.opened() !== params.dataset) return;
        document.removeEventListener("page-change", follow);
        executeOperator("open_panel", { name: "disparity_panel", layout: "horizontal", force: true });
      };
      document.addEventListener("page-change", follow);
      hooks.open(params.dataset);
    }
  }

  registerOperator(OpenWithPanel, "@community/fairness");
})();
