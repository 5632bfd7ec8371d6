// The App loads this as a classic script. It registers the view at once, and fetches the modules beside it on first use.
(() => {
  const { createElement: h, lazy, Suspense } = window.React;
  const { registerComponent, PluginComponentType } = window.__fop__;
  const shell = new URL("shell.js", document.currentScript.src).href;
  const Shell = lazy(() => import(shell));

  registerComponent({
    name: "DisparityView",
    type: PluginComponentType.Component,
    activator: () => true,
    component: (props) => h(Suspense, { fallback: h(window.__mui__.LinearProgress) }, h(Shell, props)),
  });
})();
