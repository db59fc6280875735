import { useMutation } from "@tanstack/react-query";
import { useEffect } from "react";
import { api, data, type Schemas } from "../../api/client";
import { explain } from "../../text";
import { Alert } from "../../ui/Alert";
import { Button, LinkButton } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Row } from "../../ui/Page";
import { Outcome } from "../shared/Outcome";
import { t } from "./text";

/** Tests a model as it opens. It is no query, since those are repeated unasked, and a test may be billed. */
export function TestDialog({ model, onClose }: { model: Schemas["Model"]; onClose: () => void }) {
  const path = { model_id: model.id };
  const trial = useMutation({
    mutationFn: () => data(api.POST("/models/{model_id}/actions/test", { params: { path } })),
  });
  const { mutate: test, data: answer } = trial;
  useEffect(() => test(), [test]);
  return (
    <Dialog title={t.testOf(model.display_name ?? model.model_id)} description={t.testHint} onClose={onClose}>
      {trial.isPending && <Alert tone="accent">{t.waiting}</Alert>}
      {trial.error && <Alert tone="danger">{explain(trial.error)}</Alert>}
      {answer && <Outcome ms={answer.latency_ms} note={answer.model_version} text={answer.test_response} />}
      <Row>
        <Button variant="outline" busy={trial.isPending} onClick={() => test()}>
          {t.again}
        </Button>
        {answer && model.type === "chat" && (
          <LinkButton variant="primary" href={`/admin/agents/new?model=${model.id}`}>
            {t.makeAgent}
          </LinkButton>
        )}
      </Row>
    </Dialog>
  );
}
