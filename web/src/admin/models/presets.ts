import { Cloud, HardDrive, Plug } from "lucide-react";
import type { Schemas } from "../../api/client";
import type { Option } from "../../ui/Menu";
import { t } from "./text";

/** What fills in the form of a new provider. */
export interface Preset extends Option<string> {
  type: Schemas["Provider"]["type"];
  /** Without one, `example` shows what to type. */
  baseUrl?: string;
  example?: string;
}

function hosted(label: string, baseUrl: string, type: Preset["type"] = "openai"): Preset {
  return { value: baseUrl, label, hint: new URL(baseUrl).host, icon: Cloud, type, baseUrl };
}

/** Only the operator's providers reach the server's own machine. */
export function presetsFor(isOperator: boolean): Preset[] {
  const { compatible, compatibleHint, ollamaHint, azureHint, qwen, ark, zhipu, siliconFlow } = t.presets;
  const ollama = isOperator ? { baseUrl: "http://localhost:11434/v1" } : { example: "https://ollama.example.com/v1" };
  const azure = { example: "https://your-resource.openai.azure.com/openai/v1" };
  return [
    { value: "compatible", label: compatible, hint: compatibleHint, icon: Plug, type: "openai" },
    { value: "ollama", label: "Ollama", hint: ollamaHint, icon: HardDrive, type: "ollama", ...ollama },
    hosted("OpenAI", "https://api.openai.com/v1"),
    hosted("Anthropic", "https://api.anthropic.com/v1"),
    hosted("DeepSeek", "https://api.deepseek.com/v1"),
    hosted(qwen, "https://dashscope.aliyuncs.com/compatible-mode/v1", "qwen"),
    hosted(ark, "https://ark.cn-beijing.volces.com/api/v3"),
    hosted("Kimi", "https://api.moonshot.cn/v1"),
    hosted(zhipu, "https://open.bigmodel.cn/api/paas/v4"),
    hosted(siliconFlow, "https://api.siliconflow.cn/v1"),
    hosted("OpenRouter", "https://openrouter.ai/api/v1"),
    { value: "azure", label: "Azure OpenAI", hint: azureHint, icon: Cloud, type: "openai", ...azure },
  ];
}
