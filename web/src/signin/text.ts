import { texts } from "../language";

const chinese: { language: "zh-CN" | "en"; name: string } = { language: "zh-CN", name: "简体中文" };

export const t = texts(
  {
    title: "Sign in to LarkPal",
    tagline: "Your agents, live on every device.",
    feishu: "Continue with Feishu",
    or: "or",
    credential: "API key, token or sign-in link",
    signIn: "Sign in",
    signingIn: "Signing in…",
    operator: "Do you run this server? This prints a link that signs you in:",
    other: chinese,
  },
  {
    title: "登录 LarkPal",
    tagline: "智能体的回答，实时同步到每台设备。",
    feishu: "使用飞书登录",
    or: "或",
    credential: "API Key、令牌或登录链接",
    signIn: "登录",
    signingIn: "登录中…",
    operator: "运维人员可用这条命令获取登录链接：",
    other: { language: "en", name: "English" },
  },
);
