// The upgrade comes after the old engine and its sandboxes were killed, as by a reboot.
import { describeUpgrades } from "./suite.ts";

describeUpgrades({ isRebooted: true });
