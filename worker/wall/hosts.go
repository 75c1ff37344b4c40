package wall

import "strings"

// Registries are the public package registries, with the hosts to which they send
// a download, and the makers' own for toolchains. Hosts on which anyone can own a
// bucket or a page are left out.
var Registries = strings.Fields(`
	proxy.golang.org sum.golang.org go.dev golang.org
	registry.npmjs.org registry.npmjs.com registry.yarnpkg.com repo.yarnpkg.com get.pnpm.io nodejs.org jsr.io npm.jsr.io
	pypi.org pypi.python.org files.pythonhosted.org bootstrap.pypa.io conda.anaconda.org repo.anaconda.com
	crates.io index.crates.io static.crates.io static.rust-lang.org
	repo.maven.apache.org repo1.maven.org maven.google.com
	plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org downloads.gradle.org repo.clojars.org
	rubygems.org index.rubygems.org
	packagist.org repo.packagist.org
	api.nuget.org globalcdn.nuget.org
	repo.hex.pm builds.hex.pm
	pub.dev hackage.haskell.org cpan.metacpan.org www.cpan.org cran.r-project.org cloud.r-project.org`)

// CodeHosts are where installs download sources, browsers and built programs.
// Anyone can receive data on some, so they are open only to a trusted setup.
var CodeHosts = strings.Fields(`
	github.com api.github.com codeload.github.com raw.githubusercontent.com objects.githubusercontent.com
	release-assets.githubusercontent.com github-releases.githubusercontent.com
	gitlab.com bitbucket.org codeberg.org git.sr.ht go.googlesource.com gopkg.in
	storage.googleapis.com dl.google.com releases.astral.sh binaries.prisma.sh
	cdn.playwright.dev playwright.download.prss.microsoft.com download.cypress.io cdn.cypress.io`)
