// A widget dies with its kernel. Where Lab would say "model not found", show the saved HTML.

export async function createPlugin(shared) {
  const { IRenderMimeRegistry } = await shared("@jupyterlab/rendermime");
  return {
    id: "workbench:static-fallback",
    description: "Shows the static form of a Workbench widget whose kernel is gone.",
    autoStart: true,
    requires: [IRenderMimeRegistry],
    async activate(_app, rendermime) {
      const { WidgetRenderer } = await shared("@jupyter-widgets/jupyterlab-manager");
      const renderWidget = WidgetRenderer.prototype.renderModel;

      WidgetRenderer.prototype.renderModel = async function (model) {
        const ours = model.metadata.workbench && model.data["text/html"];
        if (!ours) return renderWidget.call(this, model);
        // First, because the widget's turn may never come: it waits for a kernel.
        const saved = rendermime.createRenderer("text/html");
        await saved.renderModel(model);
        const rendering = renderWidget.call(this, model);
        this.node.replaceChildren(saved.node);
        await rendering;
        if (!this.isDisposed && this.widgets.length === 0) this.node.replaceChildren(saved.node);
      };
    },
  };
}
