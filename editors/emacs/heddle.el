;;; heddle.el --- MLIR and GPU kernels, with Heddle's server and REPL  -*- lexical-binding: t -*-

;; Version: 0.1.0
;; Package-Requires: ((emacs "28.1") (eglot "1.9"))
;; Keywords: languages

;;; Commentary:

;; `heddle-mlir-mode' is for .mlir files, where M-x eglot starts heddle-lsp.
;; `heddle-script-mode' is for the REPL's .hd scripts.

;;; Code:

(require 'cl-lib)
(require 'comint)
(require 'eglot)

(defgroup heddle nil
  "A workbench for GPU kernels in MLIR."
  :group 'languages)

(defcustom heddle-directory nil
  "The directory that holds heddle and heddle-lsp, or nil to search the PATH."
  :type '(choice (const nil) directory)
  :risky t)

(defcustom heddle-target ""
  "The target for code that names none of its own, such as \"gfx942\"."
  :type 'string
  :safe #'stringp)

(defcustom heddle-device "auto"
  "Where programs run, such as \"cpu\" or \"cuda:0\"."
  :type 'string)

(defun heddle--program (name)
  "The path of the program NAME."
  (or (executable-find (if heddle-directory (expand-file-name name heddle-directory) name))
      (user-error "Cannot find %s: install Heddle, or set `heddle-directory'" name)))

;;;; The server

(defclass heddle-server (eglot-lsp-server) ()
  :documentation "A running heddle-lsp.")

(defun heddle--settings ()
  "The settings, as the server takes them."
  (list :target heddle-target :device heddle-device))

(cl-defmethod eglot-initialization-options ((_server heddle-server))
  "Start the server with the current settings."
  (heddle--settings))

(defun heddle--contact (&rest _)
  "How eglot starts the server."
  (list 'heddle-server (heddle--program "heddle-lsp")))

(add-to-list 'eglot-server-programs '(heddle-mlir-mode . heddle--contact))

(defun heddle--show (name text)
  "Display TEXT in a buffer called NAME, in the mode that suits such a file."
  (with-current-buffer (get-buffer-create (format "*heddle %s*" name))
    (let ((inhibit-read-only t))
      (erase-buffer)
      (insert text))
    (goto-char (point-min))
    (cond ((string-suffix-p ".mlir" name) (heddle-mlir-mode))
          ((string-suffix-p ".s" name) (asm-mode)))
    (view-mode)
    (display-buffer (current-buffer))))

(defun heddle--execute (command &optional function)
  "Have the server carry out COMMAND here, on FUNCTION or else main."
  (let ((server (or (eglot-current-server) (user-error "Start the server first, with M-x eglot"))))
    (eglot--signal-textDocument/didChange)
    (jsonrpc-async-request
     server :workspace/executeCommand
     (list :command command
           :arguments (vector `(,@(eglot--TextDocumentIdentifier)
                                :line ,(1- (line-number-at-pos nil t))
                                :function ,(or function "main")
                                :show :json-false)))
     :timeout nil
     :error-fn (lambda (failure) (message "Heddle: %s" (plist-get failure :message)))
     :success-fn
     (lambda (result)
       (cond ((plist-get result :text)
              (heddle--show (file-name-nondirectory (plist-get result :uri))
                            (plist-get result :text)))
             ((> (length (plist-get result :output)) 0)
              (heddle--show "output" (plist-get result :output))))))))

(defun heddle--read-function ()
  "With a prefix argument, ask for a function's name."
  (list (and current-prefix-arg (read-string "Function: " nil nil "main"))))

(defun heddle-run (&optional function)
  "Run @main, or with a prefix argument another FUNCTION."
  (interactive (heddle--read-function))
  (heddle--execute "heddle.run" function))

(defun heddle-sanitize (&optional function)
  "Run @main or FUNCTION on the CPU device, and mark races and bad accesses."
  (interactive (heddle--read-function))
  (heddle--execute "heddle.sanitize" function))

(defun heddle-profile (&optional function)
  "Run @main or FUNCTION on the CPU device, and mark each line with its counts."
  (interactive (heddle--read-function))
  (heddle--execute "heddle.profile" function))

(defun heddle-stop ()
  "Stop what runs for this buffer."
  (interactive)
  (heddle--execute "heddle.stop" ""))

(defun heddle-show (form)
  "Show the buffer compiled to FORM: \"tiles\", \"ptx\" or \"isa\"."
  (interactive (list (completing-read "Show: " '("tiles" "ptx" "isa") nil t)))
  (heddle--execute (concat "heddle.show" (capitalize form))))

(defun heddle-set-target (target)
  "Check and compile for TARGET from now on.  An empty name leaves it to the file."
  (interactive
   (let ((rows (cdr (process-lines (heddle--program "heddle") "list" "targets"))))
     (list (completing-read "Target: " (mapcar (lambda (row) (car (split-string row))) rows)))))
  (setq heddle-target target)
  (when (eglot-current-server)
    (jsonrpc-notify (eglot-current-server) :workspace/didChangeConfiguration
                    `(:settings (:heddle ,(heddle--settings))))))

;;;; The REPL

(defvar-local heddle--told nil
  "In the REPL's buffer: its process, and its last target and folder.")

(defun heddle-repl ()
  "Show the REPL, after starting it if need be, and return its buffer."
  (interactive)
  ;; A pager would take the next statement for keys.
  (let* ((process-environment (cons "PAGER=cat" process-environment))
         (buffer (apply #'make-comint "heddle" (heddle--program "heddle") nil
                        "--device" heddle-device
                        (unless (equal heddle-target "") (list "--target" heddle-target)))))
    (display-buffer buffer)
    buffer))

(defun heddle--statement ()
  "The text from this line on, until its brackets are closed."
  (save-excursion
    (let ((start (line-beginning-position)))
      (end-of-line)
      (while (and (not (eobp)) (> (car (save-excursion (parse-partial-sexp start (point)))) 0))
        (end-of-line 2))
      (buffer-substring start (point)))))

(defun heddle-send ()
  "Send the region to the REPL; else an MLIR buffer, or a script's statement."
  (interactive)
  (let ((text (cond ((use-region-p) (buffer-substring (region-beginning) (region-end)))
                    ((derived-mode-p 'heddle-script-mode) (heddle--statement))
                    ((and buffer-file-name (not (buffer-modified-p)))
                     (concat ":load " buffer-file-name))
                    (t (buffer-string)))))
    (heddle--send-lines (string-trim-right (or text "")))))

(defun heddle--send-lines (text)
  "Send TEXT to the REPL, after any new target or folder."
  (let ((folder (directory-file-name (expand-file-name default-directory)))
        (target (if (equal heddle-target "") "auto" heddle-target)))
    (when (string-match-p "[[:cntrl:]]" (concat folder target buffer-file-name))
      (user-error "A name with a control character cannot be sent"))
    (with-current-buffer (heddle-repl)
      (let* ((process (get-buffer-process (current-buffer)))
             (told (and (eq (car heddle--told) process) heddle--told)))
        (unless (equal (nth 1 told) target)
          (comint-simple-send process (concat ":target " target)))
        (unless (equal (nth 2 told) folder)
          (comint-simple-send process (concat ":cd " folder)))
        (setq heddle--told (list process target folder))
        ;; A tab would ask for completions.
        (comint-simple-send process (string-replace "\t" "  " text))))))

;;;; The modes

(defconst heddle--mlir-keywords
  '(("@[[:alnum:]_$.]+" . font-lock-function-name-face)
    ("%[[:alnum:]_$.-]+" . font-lock-variable-name-face)
    ("![[:alnum:]_$.]+" . font-lock-type-face)
    ("[#^][[:alnum:]_$.]+" . font-lock-constant-face)
    ("\\_<\\([[:alpha:]_][[:alnum:]_]*\\.[[:alnum:]_$.]+\\|module\\|return\\|call\\)\\_>"
     . font-lock-keyword-face)
    ("\\(?:\\_<\\|[]0-9?*]x\\)\\([su]?i[0-9]+\\|[bt]?f[0-9][0-9A-Z]*\\|index\\)\\_>"
     1 font-lock-type-face)
    ("\\_<\\(tensor\\|memref\\|vector\\|complex\\|tuple\\)<" 1 font-lock-type-face)))

(defun heddle-indent-line ()
  "Indent by two columns for each open bracket; a block's label stands out."
  (let* ((start (save-excursion (back-to-indentation) (point)))
         (depth (car (save-excursion (syntax-ppss start))))
         (stands-out (memq (char-after start) '(?} ?\) ?\] ?^)))
         (column (* 2 (max 0 (if stands-out (1- depth) depth)))))
    (if (> (point) start)
        (save-excursion (indent-line-to column))
      (indent-line-to column))))

(defvar heddle-mode-syntax-table
  (let ((table (make-syntax-table)))
    (modify-syntax-entry ?/ ". 12" table)
    (modify-syntax-entry ?\n ">" table)
    (dolist (character '(?. ?$ ?% ?@ ?# ?! ?^))
      (modify-syntax-entry character "_" table))
    (dolist (character '(?< ?> ?= ?+ ?- ?* ?|))
      (modify-syntax-entry character "." table))
    table))

(define-derived-mode heddle-mode prog-mode "Heddle"
  "What `heddle-mlir-mode' and `heddle-script-mode' share."
  (setq-local comment-start "// ")
  (setq-local comment-start-skip "//+ *")
  (setq-local indent-tabs-mode nil)
  (setq-local indent-line-function #'heddle-indent-line)
  (setq-local electric-indent-chars (cons ?} electric-indent-chars)))

;;;###autoload
(define-derived-mode heddle-mlir-mode heddle-mode "MLIR"
  "Major mode for MLIR in any dialect."
  (setq font-lock-defaults '(heddle--mlir-keywords)))

;;;###autoload
(define-derived-mode heddle-script-mode heddle-mode "Heddle"
  "Major mode for the scripts of Heddle's REPL."
  (setq font-lock-defaults `((("^\\s-*:[[:alpha:]]+" . font-lock-builtin-face)
                              ,@heddle--mlir-keywords))))

(define-key heddle-mode-map (kbd "C-c C-c") #'heddle-send)
(define-key heddle-mode-map (kbd "C-c C-z") #'heddle-repl)
(define-key heddle-mlir-mode-map (kbd "C-c C-r") #'heddle-run)
(define-key heddle-mlir-mode-map (kbd "C-c C-s") #'heddle-sanitize)
(define-key heddle-mlir-mode-map (kbd "C-c C-p") #'heddle-profile)
(define-key heddle-mlir-mode-map (kbd "C-c C-k") #'heddle-stop)
(define-key heddle-mlir-mode-map (kbd "C-c C-e") #'heddle-show)
(define-key heddle-mlir-mode-map (kbd "C-c C-t") #'heddle-set-target)

;;;###autoload
(add-to-list 'auto-mode-alist '("\\.\\(mlir\\|ttg?ir\\)\\'" . heddle-mlir-mode))
;;;###autoload
(add-to-list 'auto-mode-alist '("\\.hd\\'" . heddle-script-mode))

(provide 'heddle)
;;; heddle.el ends here
