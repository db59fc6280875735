import { fromFrame, type Approval } from "./approval";
import { Store } from "./store";
import type { ApprovalData, Frame } from "./wire";

/** An approval that waits for the user, with the run that asks. */
interface Request {
  runId: string;
  approval: Approval;
}

/** All that waits for the user's answer, in any conversation or workflow. It listens to the link. */
export class Inbox extends Store<{ requests: readonly Request[] }> {
  constructor() {
    super({ requests: [] });
  }

  onOpen(resumed: boolean): void {
    if (!resumed) this.set({ requests: [] }); // Snapshots of the open runs follow.
  }

  onFrame(frame: Frame): void {
    switch (frame.type) {
      case "chat.approval":
      case "workflow.approval":
        return this.#replace(({ approval }) => approval.id === frame.data.approval_id, frame.run_id, [frame.data]);
      case "chat.snapshot":
      case "workflow.snapshot":
        return this.#replace(({ runId }) => runId === frame.run_id, frame.run_id, frame.data.approvals);
      case "chat.end":
      case "workflow.execution_end":
        return this.#replace(({ runId }) => runId === frame.run_id, frame.run_id, []);
    }
  }

  #replace(outdated: (request: Request) => boolean, runId: string, approvals: readonly ApprovalData[]): void {
    const pending = approvals.filter(({ status }) => status === "pending").map(fromFrame);
    const kept = this.state.requests.filter((request) => !outdated(request));
    this.set({ requests: [...kept, ...pending.map((approval) => ({ runId, approval }))] });
  }
}
