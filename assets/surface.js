// The keys that turn and zoom the 3D surface.
(() => {
  const voltleaf = (window.voltleaf ??= {});
  const [TURN, STEEPEST] = [Math.PI / 18, 1.5];
  const [NEAREST, FURTHEST] = [0.5, 6];

  // plotly keeps a dragged camera from one figure to the next, but not one that was set.
  let keyed = false;
  const cameraOf = (plot) => plot?.layout?.scene?.camera;

  (voltleaf.plotKeys ??= {}).surface = (plot, { arrow, scale }) => {
    const camera = cameraOf(plot);
    if (!camera || !(arrow || scale)) return false;
    const { eye, center } = camera;
    const [x, y, z] = [..."xyz"].map((axis) => eye[axis] - center[axis]);
    const [right, up] = arrow ?? [0, 0];
    const around = Math.atan2(y, x) - right * TURN;
    const above = voltleaf.clamp(Math.atan2(z, Math.hypot(x, y)) - up * TURN, -STEEPEST, STEEPEST);
    const away = voltleaf.clamp(Math.hypot(x, y, z) / (scale ?? 1) ** 0.25, NEAREST, FURTHEST);
    const moved = {
      x: center.x + away * Math.cos(above) * Math.cos(around),
      y: center.y + away * Math.cos(above) * Math.sin(around),
      z: center.z + away * Math.sin(above),
    };
    Plotly.relayout(plot, { "scene.camera": { ...camera, eye: moved } });
    return (keyed = true);
  };

  (voltleaf.prepare ??= {}).surface = (props) => {
    const camera = keyed && cameraOf(document.querySelector("#surface .js-plotly-plot"));
    if (camera && props.figure.layout.scene) props.figure.layout.scene.camera = camera;
    return props;
  };
})();
