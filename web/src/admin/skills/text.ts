import { texts } from "../../language";
import { t as shared } from "../shared/text";

export const t = {
  ...shared,
  ...texts(
    {
      skills: "Skills",
      about:
        "Instructions and files that the model loads when a task calls for them. All users of all tenants get them.",
      newSkill: "New skill",
      upload: "Upload a zip",
      uploaded: (file: string) => `Uploaded ${file}`,
      download: "Download as a zip",
      noSkills: "Teach the model its first skill",
      noSkillsHint: "Write one here, or upload or drop a zip of a folder that has a SKILL.md.",
      replaceTitle: (file: string) => `Replace the skill with ${file}?`,
      replaceHint: "A skill of that name exists. Its text and all of its files will be replaced.",
      replace: "Replace",
      nameHint: "Letters, digits, - and _. It cannot be changed later.",
      descriptionHint: "The model always sees this, so say when the skill should be used.",
      content: "Instructions",
      contentHint: "The Markdown of SKILL.md, after its name and description.",
      files: "Its other files",
      filesHint: "To change them, download the skill and upload it again.",
    },
    {
      skills: "技能",
      about: "模型在任务需要时加载的说明和文件。所有租户的所有用户都可使用。",
      newSkill: "新建技能",
      upload: "上传 zip",
      uploaded: (file) => `已上传 ${file}`,
      download: "下载 zip",
      noSkills: "教给模型第一个技能",
      noSkillsHint: "直接在这里编写，或上传、拖入含有 SKILL.md 的 zip 文件。",
      replaceTitle: (file) => `用 ${file} 替换现有技能？`,
      replaceHint: "已有同名技能，它的内容和全部文件都将被替换。",
      replace: "替换",
      nameHint: "可用字母、数字、- 和 _，创建后不能修改。",
      descriptionHint: "模型始终能看到这段话，请写明何时该使用此技能。",
      content: "说明",
      contentHint: "SKILL.md 中名称和描述之后的 Markdown 正文。",
      files: "其他文件",
      filesHint: "如需修改，请下载该技能，改好后重新上传。",
    },
  ),
};
