import { Connection } from "@temporalio/client";

const connection = Connection.lazy({ address: process.argv[2] });
await connection.workflowService.listWorkflowExecutions({ namespace: "default" });
process.exit();
