import { Sparkles } from "lucide-react";
import { type ReactElement, useState } from "react";
import { useSkills } from "../api/queries.js";
import { Button } from "../components/button.js";
import { FormDialog } from "../components/dialog.js";
import { Choice, toggled } from "../components/fields.js";
import { Loaded } from "../components/states.js";

interface SkillPickerProps {
  folder: string | undefined;
  chosen: readonly string[];
  onChange(chosen: string[]): void;
}

function SkillDialog({ folder, chosen, onChange, onClose }: SkillPickerProps & { onClose(): void }): ReactElement {
  const skills = useSkills(folder);
  const [ticked, setTicked] = useState(chosen);
  return (
    <FormDialog
      title="Choose skills"
      submitLabel="Done"
      action={{ isPending: false, error: null }}
      onSubmit={() => {
        // A skill chosen in another workspace may not exist in this one.
        onChange(ticked.filter((name) => skills.data?.items.some((skill) => skill.name === name) ?? true));
        onClose();
      }}
      onClose={onClose}
    >
      <p className="muted">The agent follows these for the next message. It can also pick a skill by itself.</p>
      <Loaded query={skills}>
        {({ items }) => (
          <div className="stack skill-choices">
            {items.length === 0 && (
              <p>
                There are no skills yet. Add one on the <a href="#/skills">Skills page</a>.
              </p>
            )}
            {items.map(({ name, description }) => (
              <Choice
                key={name}
                label={name}
                hint={description}
                checked={ticked.includes(name)}
                onChange={(on) => setTicked(toggled(ticked, name, on))}
              />
            ))}
          </div>
        )}
      </Loaded>
    </FormDialog>
  );
}

export function SkillPicker(props: SkillPickerProps): ReactElement {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button small tone="quiet" icon={Sparkles} aria-haspopup="dialog" onClick={() => setOpen(true)}>
        Skills
      </Button>
      {open && <SkillDialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}
