import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { App } from "aws-cdk-lib";
import { Match, Template } from "aws-cdk-lib/assertions";
import { afterAll, expect, test } from "vitest";
import { FUNCTIONS } from "../../functions/deployment.ts";
import { SpillwayStack } from "../../infra/aws/stack.ts";

const dist = mkdtempSync(join(tmpdir(), "spillway-stack-"));
for (const name of FUNCTIONS) {
  mkdirSync(join(dist, "aws", name), { recursive: true });
  writeFileSync(join(dist, "aws", name, "index.mjs"), `// ${name}`);
}
afterAll(() => rmSync(dist, { recursive: true }));

function synthesise(options = {}) {
  const clusters = { reconcile: ["eu", "us"], listen: ["eu"], webhook: ["eu", "us"] };
  const app = new App({ outdir: mkdtempSync(join(dist, "out-")) });
  return Template.fromStack(new SpillwayStack(app, "spillway", { dist, clusters, ...options }));
}

const template = synthesise();
const find = (type, name) => Object.entries(template.findResources(type)).find(([id]) => id.startsWith(name));
const arnOf = (type, name) => ({ "Fn::GetAtt": [find(type, name)[0], "Arn"] });
const functionNamed = (name) => find("AWS::Lambda::Function", name)[1].Properties;
const statementsOf = (name) => find("AWS::IAM::Policy", `${name}Role`)[1].Properties.PolicyDocument.Statement;
const actionsOf = (name) => [...new Set<string>(statementsOf(name).flatMap(({ Action }) => Action))].sort();

const BASIC = ["logs:CreateLogStream", "logs:PutLogEvents", "secretsmanager:GetSecretValue", "sqs:SendMessage"];

test.each(FUNCTIONS)("%s runs on arm64 and a current Node, under its own role, with expiring logs", (name) => {
  expect(functionNamed(name)).toMatchObject({
    Architectures: ["arm64"],
    Runtime: "nodejs24.x",
    Role: arnOf("AWS::IAM::Role", `${name}Role`),
    RecursiveLoop: "Terminate",
    LoggingConfig: { LogGroup: { Ref: find("AWS::Logs::LogGroup", name)[0] } },
  });
  expect(find("AWS::Logs::LogGroup", name)[1].Properties.RetentionInDays).toBe(30);
  expect(find("AWS::IAM::Role", name)[1].Properties.ManagedPolicyArns).toBeUndefined();
});

test.each(FUNCTIONS)("%s can read its own secrets and no others", (name) => {
  const reads = statementsOf(name).filter(({ Action }) => `${Action}`.includes("secretsmanager"));
  expect(reads).toHaveLength(1);
  expect(reads[0].Resource["Fn::Join"][1].at(-1)).toBe(`:secret:spillway/${name}/*`);
  expect(functionNamed(name).Environment.Variables.SPILLWAY_SECRET_PREFIX).toBe(`spillway/${name}/`);
  expect(statementsOf(name).flatMap(({ Resource }) => Resource)).not.toContain("*");
});

test("only reconcile takes messages from the queue", () => {
  expect(actionsOf("webhook")).toEqual(BASIC);
  expect(actionsOf("listen")).toEqual(BASIC);
  const consuming = ["ChangeMessageVisibility", "DeleteMessage", "GetQueueAttributes", "GetQueueUrl", "ReceiveMessage"];
  expect(actionsOf("reconcile")).toEqual([...BASIC, ...consuming.map((action) => `sqs:${action}`)].sort());
});

test("the queue feeds reconcile without a batching window, and takes partial failures", () => {
  template.hasResourceProperties("AWS::Lambda::EventSourceMapping", {
    EventSourceArn: arnOf("AWS::SQS::Queue", "WakeUps"),
    FunctionName: { Ref: find("AWS::Lambda::Function", "reconcile")[0] },
    FunctionResponseTypes: ["ReportBatchItemFailures"],
    MaximumBatchingWindowInSeconds: Match.absent(),
  });
  const { VisibilityTimeout, RedrivePolicy } = find("AWS::SQS::Queue", "WakeUps")[1].Properties;
  expect(VisibilityTimeout).toBeGreaterThan(functionNamed("reconcile").Timeout);
  expect(RedrivePolicy.deadLetterTargetArn).toEqual(arnOf("AWS::SQS::Queue", "DeadLetters"));
});

test("one dead letter raises the alarm", () => {
  const [alarm] = Object.values(template.findResources("AWS::CloudWatch::Alarm"));
  expect(alarm.Properties).toMatchObject({
    Threshold: 1,
    Dimensions: [{ Value: { "Fn::GetAtt": [find("AWS::SQS::Queue", "DeadLetters")[0], "QueueName"] } }],
  });
});

test("each minute starts reconcile and listen, and a failed start is never repeated", () => {
  const { ScheduleExpression, Targets } = find("AWS::Events::Rule", "EachMinute")[1].Properties;
  expect(ScheduleExpression).toBe("rate(1 minute)");
  expect(Targets.map(({ Arn }) => Arn)).toEqual(
    ["reconcile", "listen"].map((name) => arnOf("AWS::Lambda::Function", name)),
  );
  template.resourcePropertiesCountIs("AWS::Lambda::EventInvokeConfig", { MaximumRetryAttempts: 0 }, 2);
});

test("listen has the smallest size, outlives a minute, and watches only the clusters that want it", () => {
  const { MemorySize, Timeout, Environment } = functionNamed("listen");
  expect([MemorySize, Timeout, Environment.Variables.SPILLWAY_CLUSTERS]).toEqual([128, 75, "eu"]);
});

test("only webhook is public", () => {
  const urls = Object.values(template.findResources("AWS::Lambda::Url"));
  expect(urls.map(({ Properties }) => Properties.TargetFunctionArn)).toEqual([
    arnOf("AWS::Lambda::Function", "webhook"),
  ]);
});

test("the VPC and the alarm's topic are options, and listen goes when no cluster wants it", () => {
  const alarmTopic = "arn:aws:sns:eu-west-1:123456789012:on-call";
  const other = synthesise({
    clusters: { reconcile: ["eu"], listen: [], webhook: ["eu"] },
    vpc: { subnetIds: ["subnet-0123abcd"], securityGroupIds: ["sg-0123abcd"] },
    alarmTopic,
  });
  other.resourceCountIs("AWS::Lambda::Function", 2);
  other.allResourcesProperties("AWS::Lambda::Function", {
    VpcConfig: { SubnetIds: ["subnet-0123abcd"], SecurityGroupIds: ["sg-0123abcd"] },
  });
  other.hasResourceProperties("AWS::CloudWatch::Alarm", { AlarmActions: [alarmTopic] });
  expect(JSON.stringify(other.findResources("AWS::IAM::Role"))).toContain("AWSLambdaENIManagementAccess");
  expect(functionNamed("reconcile").VpcConfig).toBeUndefined();
});

test("a concurrency cap is set only when asked for, and on the public function alone", () => {
  const capped = (stack) =>
    Object.entries(stack.findResources("AWS::Lambda::Function")).flatMap(([id, { Properties }]: any) =>
      Properties.ReservedConcurrentExecutions === undefined ? [] : [[id, Properties.ReservedConcurrentExecutions]],
    );
  expect(capped(template)).toEqual([]);
  expect(capped(synthesise({ webhookConcurrency: 20 }))).toEqual([[expect.stringMatching(/^webhook/), 20]]);
});
