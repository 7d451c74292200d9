// Package upgrade holds the upgrade test. The first release leaves files in every state,
// and today's build must carry on from there. The test drives programs only, and so
// imports no package of the product.
package upgrade
