// Package upgrade holds the upgrade test. The first release leaves files in every state,
// and today's build must carry on from there. The test drives programs only, and so
// imports no package of the product. The search for planted personal data is here too,
// as it needs the same programs, and its objects are new to the first release.
package upgrade
