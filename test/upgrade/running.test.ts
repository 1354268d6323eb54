// The upgrade comes while the old engine and its sandboxes run.
import { describeUpgrades } from "./suite.ts";

describeUpgrades({ isRebooted: false });
