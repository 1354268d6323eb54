import { installGitHubDescription } from "../../scripts/test-packages.mjs";

/** Installs it before the test files start, so that no two of them do so at once. */
export default async function setUp(): Promise<void> {
  await installGitHubDescription();
}
