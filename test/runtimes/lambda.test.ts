import { startOnLambda } from "./drivers/lambda.ts";
import { describeRuntime } from "./suite.ts";

describeRuntime("Lambda and SQS", "aws", startOnLambda);
