import { getViewportForBounds, useReactFlow, useViewportStore } from "@xyflow/react";
import { useEffect, useEffectEvent } from "react";
import { isActive, type Execution } from "./execution";
import { findNode, type Graph } from "./graph";
import { middleOf } from "./layout";

export const FIT = { maxZoom: 1, padding: { x: "28px", y: "64px" } } as const;

/** Below this zoom, a card cannot be read. */
const LEGIBLE = 0.5;
/** From the middle of a card to the edges of the canvas. Below it are its note and the buttons. */
const MARGIN = { side: 150, top: 90, bottom: 190 };

/**
 * Keeps the chosen node in view, or else the one that an execution is at. A new execution is shown whole, if
 * that can be read. Between these events, the view is the user's.
 */
export function useKeptInView(
  graph: Graph,
  chosen: string | undefined,
  execution: Execution | undefined,
  dragging: boolean,
) {
  const flow = useReactFlow();
  const width = useViewportStore((state) => state.width);
  const height = useViewportStore((state) => state.height);
  const working = execution?.node_executions.findLast(({ status }) => isActive(status) || status === "failed");
  const focus = chosen ?? working?.node_id;

  const reveal = useEffectEvent(() => {
    const position = findNode(graph, focus)?.position;
    if (!position || dragging || width === 0) return;
    const { x, y, zoom } = flow.getViewport();
    const middle = middleOf(position);
    if (zoom < LEGIBLE) return void flow.setCenter(middle.x, middle.y, { zoom: 0.8 });
    const shift = (at: number, size: number, before: number, after: number) =>
      Math.max(Math.min(at, size - after * zoom), before * zoom) - at;
    void flow.setViewport({
      x: x + shift(middle.x * zoom + x, width, MARGIN.side, MARGIN.side),
      y: y + shift(middle.y * zoom + y, height, MARGIN.top, MARGIN.bottom),
      zoom,
    });
  });
  const survey = useEffectEvent(() => {
    if (chosen || !execution || width === 0) return reveal();
    const whole = getViewportForBounds(
      flow.getNodesBounds(flow.getNodes()),
      width,
      height,
      0,
      FIT.maxZoom,
      FIT.padding,
    );
    if (whole.zoom >= LEGIBLE) void flow.setViewport(whole);
    else reveal();
  });
  useEffect(() => reveal(), [focus]);
  useEffect(() => survey(), [execution?.execution_id, width, height]);
}
