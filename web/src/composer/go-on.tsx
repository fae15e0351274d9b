import { useMutation } from "@tanstack/react-query";
import type { ReactElement } from "react";
import { GO_ON } from "../../../src/util/typed-controls.js";
import { sendOnce } from "../api/send-once.js";
import { Button } from "../components/button.js";
import { toastError } from "../components/toasts.js";
import type { Controls } from "./use-controls.js";
import type { Send } from "./use-draft.js";

const HIGHER_LIMIT = 100;

interface GoOnProps {
  /** The run that has reached its turn limit. */
  runId: string;
  controls: Controls;
  onSend: Send;
}

export function GoOn({ runId, controls, onSend }: GoOnProps): ReactElement {
  const { maxTurns } = controls.values;
  const goOn = useMutation({
    mutationFn: (turns: number | undefined) =>
      sendOnce(`go-on.${runId}`, (key) => onSend({ ...controls.values, prompt: GO_ON, maxTurns: turns }, key)),
    onSuccess: controls.forget,
    onError: toastError,
  });
  return (
    <div className="row go-on">
      <span className="grow">It stopped at its turn limit.</span>
      {(maxTurns ?? 0) < HIGHER_LIMIT && (
        <Button small busy={goOn.isPending} onClick={() => goOn.mutate(HIGHER_LIMIT)}>
          Go on with {HIGHER_LIMIT} turns
        </Button>
      )}
      <Button small tone="primary" busy={goOn.isPending} onClick={() => goOn.mutate(maxTurns)}>
        Go on
      </Button>
    </div>
  );
}
