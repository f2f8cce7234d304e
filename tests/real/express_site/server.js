// An Express site behind express-recaptcha's v3 middleware: node server.js PORT SITEVERIFY_URL STORE_FILE
const fs = require("fs");
const http = require("http");
const https = require("https");
const net = require("net");

const [port, siteverify, store] = process.argv.slice(2);

// The package has no setting for siteverify's address, and no connection may leave this machine.
https.request = ({ method, headers }, callback) => http.request(siteverify, { method, headers }, callback);
const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...given) {
  const [{ host }] = given.flat();
  if (host !== "127.0.0.1") throw new Error(`refused to connect to ${host}`);
  return connect.apply(this, given);
};

const express = require("express");
const { RecaptchaV3 } = require("express-recaptcha");

const recaptcha = new RecaptchaV3("express-site-key", "secret", { action: "register", callback: "keepToken" });
const app = express().use(express.urlencoded());

const page = (scripts, error = "") => `<!doctype html><title>Register a supplier</title>
<script>const keepToken = token => document.getElementById("token").value = token;</script>${scripts}
<header><form action="/search"><input name="q" placeholder="Search"></form></header>
<main><h1>Register a supplier</h1>${error && `<p class="alert">${error}</p>`}
<form method="post" action="/register">
  <label>Company name <input name="supplier[name]" required></label>
  <label>E-mail <input name="supplier[mail]" type="email" required></label>
  <label>Country <select name="supplier[country]">
    <option value="">Choose<option value="NZ">New Zealand<option value="NO">Norway</select></label>
  <label><input type="checkbox" name="terms" required> I accept the terms</label>
  <input type="hidden" id="token" name="g-recaptcha-response"><button>Register</button>
</form></main>
<footer><form method="post" action="/subscribe"><input name="mail" placeholder="E-mail"></form></footer>`;

app.get("/register", recaptcha.middleware.render, (request, response) => response.send(page(response.recaptcha)));

app.post("/register", recaptcha.middleware.verify, recaptcha.middleware.render, ({ body, recaptcha }, response) => {
  if (recaptcha.error || recaptcha.data.action !== "register") {
    return response.status(403).send(page(response.recaptcha, "The CAPTCHA failed."));
  }
  const [company, email, country] = ["name", "mail", "country"].map(key => body[`supplier[${key}]`]);
  if (email.endsWith("@localdomain")) {
    return response.status(400).send(page(response.recaptcha, "Enter a valid email address."));
  }
  fs.appendFileSync(store, JSON.stringify({ company, email, country, terms: "terms" in body }) + "\n");
  response.send("<h1>Thank you for registering</h1>");
});

app.listen(port, "127.0.0.1");
