import { useQuery } from "@tanstack/react-query";
import { Download, Sparkles, Upload } from "lucide-react";
import { useRef } from "react";
import { useAction } from "../../api/queries";
import { Button, IconButton } from "../../ui/Button";
import { Empty } from "../../ui/Empty";
import { FileInput } from "../../ui/FileInput";
import { formatTime } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { MenuItem } from "../../ui/Menu";
import { Page } from "../../ui/Page";
import { Name, Table } from "../../ui/Table";
import { useFileDrop } from "../../ui/useFileDrop";
import { AddButton } from "../shared/AddButton";
import { call, read } from "../shared/gateway";
import { ItemMenu } from "../shared/ItemMenu";
import styles from "../shared/shared.module.css";
import { useOverlay } from "../shared/useOverlay";
import { idOf, pathOf, type Skill, type Summary } from "./skill";
import { SkillDialog } from "./SkillDialog";
import { t } from "./text";
import { useUpload } from "./useUpload";

export default function SkillsPage() {
  const skills = useQuery({ queryKey: ["skills"], queryFn: () => read<{ skills: Summary[] }>("/skills") });
  const { overlay, open, close } = useOverlay();
  const upload = useUpload();
  const drop = useFileDrop(upload.add);
  const picker = useRef<HTMLInputElement>(null);
  const picking = { variant: "outline", busy: upload.busy, onClick: () => picker.current?.click() } as const;
  const add = <AddButton label={t.newSkill} onClick={() => open(<SkillDialog onClose={close} />)} />;
  const actions = (
    <>
      <IconButton label={t.upload} {...picking}>
        <Upload />
      </IconButton>
      {add}
    </>
  );
  return (
    <Page title={t.skills} description={t.about} actions={actions}>
      <div className={styles.drop} {...drop}>
        <Loaded query={skills}>
          {({ skills }) =>
            skills.length > 0 ? (
              <SkillTable skills={skills} />
            ) : (
              <Empty icon={Sparkles} title={t.noSkills} hint={t.noSkillsHint}>
                <Button {...picking}>{t.upload}</Button>
                {add}
              </Empty>
            )
          }
        </Loaded>
      </div>
      <FileInput ref={picker} accept=".zip" onFiles={upload.add} />
      {upload.question}
      {overlay}
    </Page>
  );
}

function SkillTable({ skills }: { skills: Summary[] }) {
  const { overlay, open, close } = useOverlay();
  const edit = useAction(async (name: string) =>
    open(<SkillDialog skill={await read<Skill>(pathOf(name))} onClose={close} />),
  );
  const download = useAction(saveArchive);
  const columns = [
    {
      title: t.name,
      cell: ({ name, description }: Summary) => (
        <Name icon={Sparkles} title={name} hint={description} onClick={() => edit.mutate(name)} />
      ),
    },
    { title: t.updated, cell: (skill: Summary) => formatTime(skill.updatedAt) },
  ];
  const menu = ({ name }: Summary) => (
    <ItemMenu id={idOf(name)} name={name} onEdit={() => edit.mutate(name)} remove={() => call("DELETE", pathOf(name))}>
      <MenuItem icon={Download} onClick={() => download.mutate(name)}>
        {t.download}
      </MenuItem>
    </ItemMenu>
  );
  return (
    <>
      <Table items={skills.map((skill) => ({ ...skill, id: skill.name }))} columns={columns} actions={menu} />
      {overlay}
    </>
  );
}

/** A plain link would not carry the token. */
async function saveArchive(name: string): Promise<void> {
  const href = URL.createObjectURL(await (await call("GET", `${pathOf(name)}/archive`)).blob());
  Object.assign(document.createElement("a"), { href, download: `${name}.zip` }).click();
  URL.revokeObjectURL(href);
}
