import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { InputError } from "../../lib/config/error.ts";
import { discover } from "../../lib/doctor/discover.ts";
import { firstConfig } from "../../lib/doctor/first-config.ts";
import { locate } from "../../lib/kubernetes/access/locate.ts";
import { connectKubernetes } from "../../lib/kubernetes/connect.ts";
import { counted } from "../../lib/model/words.ts";
import { fileError } from "../node/machine.ts";
import { print } from "./output.ts";
import { deadlineFor, quietPlatform } from "./setup.ts";
import { DEFAULT_CONFIG, EXIT, type Shell } from "./shell.ts";

export interface InitOptions {
  output: string;
  kubeconfig?: string;
  context?: string;
  json?: boolean;
}

export async function init({ output, kubeconfig, context, json }: InitOptions, shell: Shell): Promise<number> {
  if (output !== "-" && existsSync(output)) {
    throw new InputError(`${output} exists already, and init never overwrites. Name another file with --output.`);
  }
  const platform = await quietPlatform(shell);
  const access = { kubeconfig: kubeconfig && resolve(kubeconfig), context };
  const kube = await connectKubernetes(access, platform, "");
  const found = await discover(kube, deadlineFor(platform));
  const { text, poolCount, steps } = firstConfig(found, {
    ...access,
    context: (await locate(access, platform, "")).context,
  });
  if (output === "-") {
    shell.stdout.write(text);
    return EXIT.ok;
  }
  await writeFile(output, text, { flag: "wx" }).catch((error: unknown) => Promise.reject(fileError(output, error)));
  const flag = output === DEFAULT_CONFIG ? "" : ` --config ${output}`;
  const next = [
    ...steps,
    `Check access and rights: spillway doctor --read-only${flag}`,
    `See what it would do now: spillway plan${flag}`,
    `Follow what it would do, changing nothing: spillway run --dry-run${flag}`,
  ];
  print(shell, json, { file: output, pools: poolCount, next }, (page) => {
    page.paragraph(`Found ${counted(poolCount, "pool")} at ${kube.connection.server}, and wrote ${output}.`);
    page.paragraph(...next.map((step, index) => `${index + 1}. ${step}`));
  });
  return EXIT.ok;
}
