import { mergePatch } from "../../api/mergePatch";
import { Badge } from "../../ui/Badge";
import { TextField } from "../../ui/fields";
import { Row, Section } from "../../ui/Page";
import { DraftDialog } from "../shared/DraftForm";
import { call } from "../shared/gateway";
import { useDraft } from "../shared/useDraft";
import { bodyOf, idOf, pathOf, type Skill } from "./skill";
import { t } from "./text";

export function SkillDialog({ skill, onClose }: { skill?: Skill; onClose: () => void }) {
  const { name = "", description = "", content = "", files = [] } = skill ?? {};
  const draft = useDraft(skill ? idOf(name) : "new skill", { name, description, content: bodyOf(content) });
  const { values, bind } = draft;

  async function save() {
    if (!skill) await call("POST", "/skills", values);
    else if (draft.changed) await call("PUT", pathOf(name), mergePatch(draft.before, values)); // This PUT merges.
  }
  return (
    <DraftDialog drawer title={skill ? name : t.newSkill} {...{ draft, save, onClose }}>
      {!skill && <TextField {...bind("name")} label={t.name} hint={t.nameHint} placeholder="weekly-report" required />}
      <TextField {...bind("description")} label={t.description} hint={t.descriptionHint} rows={3} required />
      <TextField {...bind("content")} label={t.content} hint={t.contentHint} rows={16} code required />
      {files.length > 0 && (
        <Section title={t.files} description={t.filesHint}>
          <Row>
            {files.map((file) => (
              <Badge key={file.name}>{file.name}</Badge>
            ))}
          </Row>
        </Section>
      )}
    </DraftDialog>
  );
}
